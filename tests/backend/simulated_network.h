#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <random>
#include <tuple>
#include <vector>

namespace seawall::backend {

/// Machines, their clocks and the network between them, in simulated milliseconds. All chance comes
/// from the seed, so a schedule that fails can be run again.
///
/// Messages from one machine to another keep their order, as on a TCP connection. One is lost by
/// chance, or if the way is cut or the receiver is down when it is sent or when it would arrive.
/// A crash ends a machine's timers and drops what is on its way to it.
template <class Message>
class SimulatedNetwork {
 public:
  using Task = std::function<void()>;

  SimulatedNetwork(uint64_t seed, size_t machines)
      : random_(seed), machines_(machines), ways_(machines * machines) {}

  std::function<void(size_t from, size_t to, Message& message)> on_message;
  int64_t min_latency = 1;
  int64_t max_latency = 5;
  int64_t loss_percent = 0;

  /// Uniform, both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }
  size_t below(size_t bound) { return random_() % bound; }
  bool chance(int64_t percent) { return percent > 0 && between(0, 99) < percent; }

  size_t size() const { return machines_.size(); }
  /// The true time, which no machine knows.
  int64_t now() const { return now_; }
  int64_t clock(size_t machine) const {
    return now_ + machines_[machine].offset + now_ * machines_[machine].drift / 1000;
  }
  void jump_clock(size_t machine, int64_t by) { machines_[machine].offset += by; }
  /// From now on its clock gains this many milliseconds a second, or loses them if negative.
  void set_drift(size_t machine, int64_t drift) {
    machines_[machine].offset += now_ * machines_[machine].drift / 1000 - now_ * drift / 1000;
    machines_[machine].drift = drift;
  }

  bool is_up(size_t machine) const { return machines_[machine].up; }
  void crash(size_t machine) {
    machines_[machine].up = false;
    ++machines_[machine].life;
  }
  void restart(size_t machine) { machines_[machine].up = true; }
  /// As SIGSTOP does: its messages and timers wait.
  void freeze(size_t machine, int64_t duration) { machines_[machine].thaw = now_ + duration; }

  /// One direction only.
  void cut(size_t from, size_t to) { way(from, to).cut = true; }
  /// Parts `side` from all other machines.
  void partition(const std::vector<size_t>& side) {
    for (size_t other = 0; other < size(); ++other) {
      if (std::find(side.begin(), side.end(), other) != side.end()) continue;
      for (const size_t one : side) way(one, other).cut = way(other, one).cut = true;
    }
  }
  void heal() {
    for (Way& each : ways_) each.cut = false;
  }
  bool reaches(size_t from, size_t to) const { return is_up(to) && !ways_[from * size() + to].cut; }

  /// False if it is lost at once.
  bool send(size_t from, size_t to, Message message) {
    if (!reaches(from, to) || chance(loss_percent)) return false;
    int64_t& arrival = way(from, to).last_arrival;
    arrival = std::max(arrival, now_ + between(min_latency, max_latency));
    schedule(arrival, {from, to, machines_[to].life, std::move(message), {}});
    return true;
  }
  /// Runs `task` once the machine's clock has gone on by `delay`, jumps apart.
  void after(size_t machine, int64_t delay, Task task) {
    const int64_t pace = 1000 + machines_[machine].drift;
    schedule(now_ + (std::max<int64_t>(delay, 0) * 1000 + pace - 1) / pace,
             {machine, machine, machines_[machine].life, std::nullopt, std::move(task)});
  }

  void run_for(int64_t duration) {
    const int64_t end = now_ + duration;
    while (!queue_.empty() && std::get<0>(queue_.top()) <= end) step();
    now_ = end;
  }
  /// Asks `done` every `interval`. False if it does not hold within `limit`.
  bool run_until(const std::function<bool()>& done, int64_t limit, int64_t interval = 10) {
    for (const int64_t end = now_ + limit; !done(); run_for(interval)) {
      if (now_ >= end) return false;
    }
    return true;
  }

 private:
  struct Machine {
    bool up = true;
    uint64_t life = 0;
    int64_t offset = 0;
    int64_t drift = 0;
    int64_t thaw = 0;
  };
  struct Way {
    bool cut = false;
    int64_t last_arrival = 0;
  };
  struct Event {
    size_t from;
    size_t to;
    uint64_t life;
    std::optional<Message> message;
    Task task;
  };
  /// The time, the order of scheduling, and the index in `events_`.
  using Due = std::tuple<int64_t, uint64_t, size_t>;

  Way& way(size_t from, size_t to) { return ways_[from * size() + to]; }

  void schedule(int64_t time, Event event) {
    if (free_.empty()) {
      free_.push_back(events_.size());
      events_.emplace_back();
    }
    events_[free_.back()] = std::move(event);
    queue_.emplace(time, scheduled_++, free_.back());
    free_.pop_back();
  }

  void step() {
    const auto [time, order, index] = queue_.top();
    queue_.pop();
    now_ = time;
    const Machine& machine = machines_[events_[index].to];
    if (machine.thaw > now_) return void(queue_.emplace(machine.thaw, order, index));
    Event event = std::move(events_[index]);
    free_.push_back(index);
    if (event.life != machine.life || !machine.up) return;
    if (!event.message) return event.task();
    if (reaches(event.from, event.to)) on_message(event.from, event.to, *event.message);
  }

  std::mt19937_64 random_;
  std::vector<Machine> machines_;
  std::vector<Way> ways_;
  std::vector<Event> events_;
  std::vector<size_t> free_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> queue_;
  uint64_t scheduled_ = 0;
  int64_t now_ = 0;
};

}  // namespace seawall::backend
