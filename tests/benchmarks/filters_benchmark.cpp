#include <benchmark/benchmark.h>

#include "filters/bloom.h"
#include "filters/cuckoo.h"

namespace seawall::filters {
namespace {

std::string_view bytes_of(const size_t& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Kind>
Kind filled(size_t ids) {
  Kind filter({.capacity = ids, .error_rate = 0.01});
  for (size_t i = 0; i < ids; ++i) filter.add(bytes_of(i));
  return filter;
}

template <class Kind>
void build(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(filled<Kind>(state.range()).size());
  }
  state.SetItemsProcessed(state.iterations() * state.range());
}

template <class Kind>
void look_up_absent(benchmark::State& state) {
  const Kind filter = filled<Kind>(state.range());
  size_t next = state.range();
  double passed = 0;
  for ([[maybe_unused]] auto round : state) passed += filter.contains(bytes_of(++next));
  state.counters["error_rate"] = {passed, benchmark::Counter::kAvgIterations};
  state.counters["bits_an_id"] =
      8 * static_cast<double>(filter.memory_bytes()) / static_cast<double>(state.range());
}

BENCHMARK(build<BloomFilter>)->Arg(10'000'000)->Unit(benchmark::kMillisecond);
BENCHMARK(build<CuckooFilter>)->Arg(10'000'000)->Unit(benchmark::kMillisecond);
BENCHMARK(look_up_absent<BloomFilter>)->Arg(100'000)->Arg(10'000'000)->Iterations(10'000'000);
BENCHMARK(look_up_absent<CuckooFilter>)->Arg(100'000)->Arg(10'000'000)->Iterations(10'000'000);

}  // namespace
}  // namespace seawall::filters
