#include "backend/store/table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace seawall::backend {
namespace {

class TableTest : public testing::Test {
 protected:
  Entry* find(const std::string& key) { return table.entries().find(key); }
  void add(const std::string& key, Deadline deadline = never) {
    table.insert(Entry::make_string(key, 0, deadline), hash_key(key));
  }
  void remove(Entry* entry) {
    table.extract(entry, hash_key(entry->key()));
    Entry::destroy(entry);
  }
  /// Returns how many zones the round had to look into.
  int sweep(Deadline now) {
    int zones = 0;
    for (std::vector<Entry*> expired; table.sweep_zone(now, expired); expired.clear(), ++zones) {
      for (Entry* entry : expired) remove(entry);
    }
    return zones;
  }

  Table table;
  std::mt19937 random{1};
};

TEST_F(TableTest, AgreesWithAMapAndGivesAllMemoryBack) {
  const size_t before = memory::used();
  std::map<std::string, std::pair<std::string, Deadline>> model;
  for (int step = 0; step < 60'000; ++step) {
    const std::string key = std::to_string(random() % 5000);
    Entry* entry = find(key);
    ASSERT_EQ(entry != nullptr, model.contains(key));
    if (entry) {
      ASSERT_EQ(std::pair(std::string(entry->string()), entry->deadline()), model[key]);
    }
    // Long stretches of growth and of shrinking.
    if (random() % 10 < (step / 15'000 % 2 == 0 ? 1U : 9U)) {
      if (model.erase(key)) remove(entry);
      continue;
    }
    if (!entry) add(key);
    const size_t size = random() % 50 == 0 ? 8100 + random() % 200 : random() % 40;
    const Deadline deadline = random() % 2 ? never : step;
    model[key] = {std::string(size, static_cast<char>(step)), deadline};
    const auto bytes = table.reshape_string(find(key), hash_key(key), size, deadline)->bytes();
    std::fill(bytes.begin(), bytes.end(), static_cast<char>(step));
  }
  EXPECT_EQ(table.size(), model.size());
  for (const auto& kept : model) remove(find(kept.first));
  EXPECT_EQ(table.expiring(), 0);
  EXPECT_EQ(memory::used(), before);
}

TEST_F(TableTest, AScanMeetsEveryLastingKeyWhileTheTableGrowsAndShrinks) {
  for (int key = 0; key < 1000; ++key) add("lasting" + std::to_string(key));
  std::set<std::string> seen;
  int passing = 0;
  bool growing = true;
  uint32_t cursor = 0;
  do {
    cursor = table.entries().scan(cursor, [&](const Entry* entry) {
      if (entry->key().starts_with("lasting")) seen.emplace(entry->key());
    });
    for (int change = 0; change < 150; ++change) {
      growing ? add(std::to_string(passing++)) : remove(find(std::to_string(--passing)));
      if (passing == 0 || passing == 9000) growing = !growing;
    }
  } while (cursor != 0);
  EXPECT_EQ(seen.size(), 1000);
}

TEST_F(TableTest, ASweepDropsExactlyWhatIsDue) {
  for (int key = 0; key < 20'000; ++key) add(std::to_string(key), key % 2 ? never : key);
  for (Deadline now = 0; now <= 20'000; now += 4000) {
    // A table that shrinks starts its round again, so a key may wait for the next one.
    while (table.earliest() < now) sweep(now);
    EXPECT_EQ(table.size(), 20'000 - now / 2);
  }
}

TEST_F(TableTest, ASweepSkipsZonesThatHaveNothingDue) {
  for (int key = 0; key < 20'000; ++key) add(std::to_string(key), 1000);
  while (table.resize_step()) {
  }
  add("early", 5);
  EXPECT_LE(sweep(10), 2);
  EXPECT_EQ(find("early"), nullptr);
  EXPECT_EQ(sweep(999), 0);
}

TEST_F(TableTest, PicksEachKeyAboutEquallyOften) {
  for (int key = 0; key < 100; ++key) add(std::to_string(key));
  std::map<const Entry*, int> picks;
  for (int pick = 0; pick < 100'000; ++pick) ++picks[table.entries().random()];
  ASSERT_EQ(picks.size(), 100);
  for (const auto& picked : picks) EXPECT_NEAR(picked.second, 1000, 300);
}

TEST_F(TableTest, HoldsAKeyThatIsTooLongForAShortEntry) {
  const std::string key(70'000, 'k');
  add(key, 7);
  Entry* entry = table.reshape_string(find(key), hash_key(key), 3, 8);
  EXPECT_EQ(entry->key(), key);
  EXPECT_EQ(entry->string().size(), 3);
  EXPECT_EQ(find(key)->deadline(), 8);
}

}  // namespace
}  // namespace seawall::backend
