#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "backend/cluster/bus_link.h"
#include "backend/cluster/machine.h"
#include "wire/net/tls.h"
#include "wire/session/server.h"

namespace seawall::backend::cluster {

/// The connections between cluster nodes. They live on the server's first loop. Any thread may give
/// orders, which are carried out in the order in which they were given.
class Bus final : private BusLink::Listener {
 public:
  /// Is called on the first loop.
  class Owner {
   public:
    /// `named` takes the link's id, on that loop.
    virtual void accepted(std::string remote_ip, std::string local_ip,
                          std::function<void(LinkId)> named) = 0;
    /// Call `link->read_on()` when its messages are dealt with.
    virtual void received(const std::shared_ptr<BusLink>& link) = 0;
    virtual void lost(LinkId id) = 0;

   protected:
    ~Owner() = default;
  };

  /// By the type of message.
  using Counts = std::array<std::atomic<uint64_t>, Message::type_names.size()>;

  Bus(wire::Server& server, Owner& owner) : server_(server), owner_(owner) {}
  ~Bus();

  Status listen(const Config& config, uint16_t port);
  /// Reads the certificates anew, if the bus has TLS.
  Status load_certificates(const Config& config);
  void configure(const Config& config);

  /// The messages, and all later ones, wait until this version of nodes.conf is `saved`.
  void carry_out(const Actions& actions, uint64_t version);
  void saved(uint64_t version);
  void send(std::vector<LinkId> links, const Message& message);

  /// How many bytes wait on a link, and how many it has room for.
  std::pair<size_t, size_t> output_of(LinkId id) const;
  Counts sent{};
  Counts received{};
  std::atomic<uint64_t> overflows = 0;

 private:
  struct Letter {
    std::vector<LinkId> links;
    std::string bytes;
    uint64_t version = 0;
  };
  struct Orders {
    std::vector<std::pair<LinkId, Address>> dials;
    std::vector<LinkId> closes;
    std::deque<Letter> letters;
  };

  void on_messages(const std::shared_ptr<BusLink>& link) override;
  void on_broken(LinkId id) override;

  wire::EventLoop& loop() const { return server_.loop(0); }
  void accept(int descriptor, const wire::Endpoints& endpoints);
  std::shared_ptr<BusLink> find(LinkId id) const;
  std::shared_ptr<BusLink> add(LinkId id, std::string peer);
  void drop(LinkId id);
  /// With the mutex held.
  void queue(std::vector<LinkId> links, const Message& message, std::string bytes);
  void work_soon();
  void work();
  void deliver(const Letter& letter);

  wire::Server& server_;
  Owner& owner_;
  std::vector<std::unique_ptr<wire::Listener>> listeners_;
  /// Unlike the one for clients, it always asks for a certificate: the bus has no other login.
  wire::Tls accepting_tls_;
  Relaxed<bool> has_tls_;
  Relaxed<size_t> send_limit_;

  mutable std::mutex mutex_;
  std::map<LinkId, std::shared_ptr<BusLink>> links_;
  Orders orders_;
  size_t queued_bytes_ = 0;
  uint64_t needed_version_ = 0;
  uint64_t saved_version_ = 0;
  bool work_posted_ = false;
};

}  // namespace seawall::backend::cluster
