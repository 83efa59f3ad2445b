#include "backend/persistence/snapshot.h"

#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "wire/log.h"

namespace seawall::backend {

using namespace std::chrono_literals;

Snapshot::Snapshot(Context& ctx, const rdb::Extras& extras, std::unique_ptr<SnapshotSink> sink)
    : engine_(ctx.engine),
      keyspace_(ctx.keyspace),
      config_(ctx.config),
      now_(ctx.now),
      live_(keyspace_.databases()),
      sink_(std::move(sink)) {
  rdb::Writer header(filling_, config_.rdbcompression);
  rdb::write_header(header, extras, now_);
  for (uint32_t db = 0; db < keyspace_.databases(); ++db) {
    const Keyspace::Count count = keyspace_.count(db);
    if (count.keys == 0) continue;
    rdb::write_database(header, filling_db_ = db);
    rdb::write_database_size(header, count);
    Source& source = *(live_[db] = &sources_.emplace_back());
    source.db = db;
    source.tables = &keyspace_.table(db, 0);
    for (size_t stripe = 0; stripe < Keyspace::stripe_count; ++stripe) {
      Pieces& pieces = source.pieces[stripe];
      pieces.bits = std::max(0, source.tables[stripe].entries().bits() - 1);
      pieces.copied.resize(size_t{1} << pieces.bits);
    }
  }
  keyspace_.snapshot = this;
}

void Snapshot::preserve(uint32_t db, uint64_t hash) {
  Source* source = live_[db];
  if (!source || finished_) return;
  const size_t stripe = Keyspace::stripe_of(hash);
  const Pieces& pieces = source->pieces[stripe];
  const size_t piece = uint64_t{BucketTable::position_of(hash)} >> (32 - pieces.bits);
  if (!pieces.copied[piece]) copy(*source, stripe, piece, piece + 1);
}

void Snapshot::adopt(uint32_t db, std::shared_ptr<Tables> tables) {
  Source* source = std::exchange(live_[db], nullptr);
  if (!source) return;
  source->tables = tables->data();
  source->adopted = std::move(tables);
}

void Snapshot::swap(uint32_t db, uint32_t other) {
  std::swap(live_[db], live_[other]);
  for (const uint32_t moved : {db, other}) {
    if (live_[moved]) live_[moved]->tables = &keyspace_.table(moved, 0);
  }
}

void Snapshot::copy(Source& source, size_t stripe, size_t first, size_t end) try {
  thread_local std::vector<const Entry*> found;
  thread_local std::string kept_records;
  if (cancelled_) return;
  Pieces& pieces = source.pieces[stripe];
  const HashTable<Entry>& entries = source.tables[stripe].entries();
  const int shift = 32 - pieces.bits;
  // In a table that has shrunk since the start, a bucket may be wider than a piece.
  const bool shared_buckets = pieces.bits > 0 && entries.bits() <= pieces.bits;
  found.clear();
  for (size_t piece = first; piece < end; ++piece) {
    if (pieces.copied[piece]) continue;
    pieces.copied[piece] = true;
    uint64_t position = piece << shift;
    do {
      position = entries.scan(position, [&](const Entry* entry) {
        __builtin_prefetch(reinterpret_cast<const char*>(entry) + 64);
        if (shared_buckets && hash_key(entry->key()) >> 32 >> shift != piece) return;
        found.push_back(entry);
      });
    } while (position != 0 && position >> shift == piece);
  }
  std::string records = std::move(kept_records);
  records.clear();
  rdb::Writer out(records, config_.rdbcompression);
  for (const Entry* entry : found) rdb::write_entry(out, *entry, config_, now_);
  if (!records.empty()) enqueue(source.db, records);
  if (records.capacity() <= chunk_bytes) kept_records = std::move(records);
} catch (const std::bad_alloc&) {
  // Nothing of the store has changed, so only the snapshot is lost.
  log::error("the process has no memory left to copy a value for a snapshot");
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  changed_.notify_one();
}

void Snapshot::enqueue(uint32_t db, std::string_view records) {
  const std::lock_guard lock(mutex_);
  rdb::Writer out(filling_);
  if (std::exchange(filling_db_, db) != db) rdb::write_database(out, db);
  out.bytes(records);
  if (filling_.size() < chunk_bytes) return;
  queued_bytes_ += filling_.size();
  chunks_.push_back(std::exchange(filling_, {}));
  filling_.reserve(chunk_bytes + chunk_bytes / 8);
  changed_.notify_one();
}

bool Snapshot::step(Walker& walker, bool alone) {
  constexpr size_t pieces_a_step = 4;
  if (walker.stripe >= Keyspace::stripe_count) {
    walker.stripe %= walker.stride;
    ++walker.source;
  }
  if (walker.source >= sources_.size() || finished_) return false;
  Source& source = sources_[walker.source];
  std::unique_lock lock(keyspace_.lock(walker.stripe), std::defer_lock);
  if (!alone) lock.lock();
  Pieces& pieces = source.pieces[walker.stripe];
  const size_t end = std::min(pieces.next + pieces_a_step, pieces.copied.size());
  copy(source, walker.stripe, std::exchange(pieces.next, end), end);
  if (end == pieces.copied.size()) walker.stripe += walker.stride;
  return true;
}

void Snapshot::walk_slice(Worker& worker, Walker walker) {
  engine_.run_shared(*worker.housekeeper, [self = shared_from_this(), &worker,
                                           walker](Context& ctx) mutable {
    // As long as clients have just had, so that neither side starves.
    const auto start = wire::Clock::now();
    const auto end = start + std::clamp<wire::Clock::duration>(start - walker.paused, 30us, 500us);
    const auto go_on = [self, &worker](Walker from) {
      return [self, &worker, from] { self->walk_slice(worker, from); };
    };
    while (self->queued_bytes_ < walkers_rest_bytes || self->finished_) {
      if (!self->step(walker, ctx.alone)) return self->walker_ended();
      walker.paused = wire::Clock::now();
      if (walker.paused > end) return worker.loop.post(go_on(walker));
    }
    worker.snapshot_rest.after(1ms, go_on(walker));
  });
}

void Snapshot::walker_ended() {
  const std::lock_guard lock(mutex_);
  if (--walkers_ > 0) return;
  filling_ += static_cast<char>(rdb::Opcode::end);
  queued_bytes_ += filling_.size();
  chunks_.push_back(std::move(filling_));
  changed_.notify_one();
}

void Snapshot::walk_in_background(std::function<void()> finished) {
  const size_t threads = walkers_ = std::min(engine_.workers().size(), Keyspace::stripe_count);
  start_thread(std::move(finished));
  for (const auto& worker : engine_.workers().first(threads)) {
    worker->loop.post([self = shared_from_this(), &worker = *worker, threads] {
      self->walk_slice(worker, {.stripe = worker.index, .stride = threads});
    });
  }
}

void Snapshot::walk_now() {
  start_thread([] {});
  for (Walker walker; step(walker, true);) {
    spin_then_sleep([this] { return queued_bytes_ < walkers_rest_bytes || finished_; });
  }
  walker_ended();
  thread_.join();
}

Status Snapshot::drain() {
  uint64_t sum = 0;
  for (std::unique_lock lock(mutex_); walkers_ > 0 || !chunks_.empty(); lock.lock()) {
    changed_.wait(lock, [this] { return cancelled_ || !chunks_.empty(); });
    while (!cancelled_ && !sink_->ready()) changed_.wait_for(lock, 1ms);
    if (cancelled_) return Error("it was cancelled");
    const std::string chunk = std::move(chunks_.front());
    chunks_.pop_front();
    lock.unlock();
    if (checksummed_) sum = rdb::checksum(chunk, sum);
    TRY(sink_->write(chunk));
    queued_bytes_ -= chunk.size();
  }
  TRY(sink_->write({reinterpret_cast<const char*>(&sum), sizeof sum}));
  return sink_->finish();
}

void Snapshot::start_thread(std::function<void()> finished) {
  thread_ = std::thread([this, finished = std::move(finished)] {
    outcome_ = drain();
    sink_.reset();
    finished_ = true;
    finished();
  });
}

void Snapshot::stop_thread() {
  {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Status Snapshot::end() {
  stop_thread();
  keyspace_.snapshot = nullptr;
  chunks_.clear();
  for (Source& source : sources_) {
    if (!source.adopted) continue;
    engine_.reclaimer().add(0, 0, [last = std::move(source.adopted)]() mutable { last.reset(); });
  }
  return std::move(outcome_);
}

}  // namespace seawall::backend
