#include "backend/persistence/value_codec.h"

#include "backend/persistence/compact_formats.h"
#include "tests/backend/types/model_test.h"

namespace seawall::backend::rdb {
namespace {

using namespace std::string_literals;
using ValueCodecTest = ModelTest;

Result<Value> read(Format format, std::string_view bytes) {
  Reader in(bytes);
  return read_value(in, format, {});
}

std::string as_string(std::string_view container) {
  std::string bytes;
  Writer(bytes).string(container);
  return bytes;
}

std::string items_of(Unpack unpack, std::string_view bytes) {
  Elements elements;
  const Status status = unpack(bytes, elements);
  if (!status.ok()) return status.message();
  std::string text;
  for (const std::string_view item : elements.items) text += std::string(item) + ";";
  return text;
}

TEST_F(ValueCodecTest, ChecksumIsRedissCrc64) {
  EXPECT_EQ(checksum("123456789"), 0xe9c6d914c4b8d9ca);
}

TEST_F(ValueCodecTest, AsksItsAllowanceForWhatAPayloadUnpacksTo) {
  ListpackBuilder node;
  for (int element = 0; element < 10'000; ++element) node.add("1");
  std::string payload = "\x12\1\2" + as_string(node.finish());
  add_footer(payload);
  ASSERT_LT(payload.size(), 1000);
  size_t asked = 0;
  size_t most = SIZE_MAX;
  const Allowance allowance = [&](size_t bytes) {
    return (asked += bytes) <= most ? Status() : Error("too much");
  };
  EXPECT_TRUE(restore(payload, {}, &allowance).ok());
  EXPECT_GT(asked, 10'000 * sizeof(std::string_view));
  most = std::exchange(asked, 0) / 2;
  const Result<Value> refused = restore(payload, {}, &allowance);
  ASSERT_FALSE(refused.ok());
  EXPECT_EQ(refused.message(), "too much");
}

TEST_F(ValueCodecTest, ReadsTheOlderContainers) {
  EXPECT_EQ(items_of(unpack_zipmap, "\1\3foo\3\2bar..\xff"s), "foo;bar;");
  EXPECT_EQ(items_of(unpack_intset, "\2\0\0\0\2\0\0\0\xfe\xff\7\0"s), "-2;7;");
  EXPECT_EQ(items_of(unpack_ziplist, "\x16\0\0\0\x10\0\0\0\3\0\0\2hi\4\xf3\2\xf0\xff\xff\xff\xff"s),
            "hi;2;-1;");
}

TEST_F(ValueCodecTest, ListpacksKeepEveryWidthOfEntry) {
  ListpackBuilder builder;
  std::string expected;
  for (int bit = 0; bit < 63; ++bit) {
    const int64_t power = int64_t{1} << bit;
    for (const int64_t number : {power, power - 1, -power, -power - 1}) {
      builder.add_number(number);
      expected += std::to_string(number) + ";";
    }
  }
  for (const size_t size : {0, 63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379}) {
    builder.add(std::string(size, 'x'));
    expected += std::string(size, 'x') + ";";
  }
  EXPECT_EQ(items_of(unpack_listpack, builder.finish()), expected);
}

TEST_F(ValueCodecTest, RefusesRepeatsAndEmptyCollections) {
  EXPECT_EQ(read(Format::set, "\2\1a\1a").message(), "a collection holds the same name twice");
  EXPECT_FALSE(read(Format::hash, "\2\1a\1x\1a\1y").ok());
  EXPECT_FALSE(read(Format::sorted_set_text_scores, "\2\1a\0011\1a\0012").ok());
  EXPECT_FALSE(read(Format::sorted_set_text_scores, "\1\1a\xfd").ok());
  for (const Format format : {Format::list, Format::set, Format::hash, Format::sorted_set})
    EXPECT_EQ(read(format, "\0"s).message(), "a collection is empty");
  EXPECT_FALSE(read(Format::hash_listpack, as_string(ListpackBuilder().finish())).ok());
}

TEST_F(ValueCodecTest, BelievesNoDeclaredLength) {
  const std::string huge = "\x81\x7f\xff\xff\xff\xff\xff\xff\xff";
  EXPECT_FALSE(read(Format::string, huge).ok());
  EXPECT_FALSE(read(Format::list, huge + "\1a").ok());
  EXPECT_EQ(read(Format::string, "\xc3\1\x80\x10\0\0\0a"s).message(),
            "1 compressed bytes cannot hold a string of 268435456");
}

TEST_F(ValueCodecTest, ADamagedStreamIsRefusedOrStaysAStream) {
  Stream stream;
  ConsumerGroup& group = *stream.add_group("group");
  Consumer& consumer = group.add_consumer("reader", 5);
  for (uint64_t ms = 1; ms < 12; ++ms) {
    const std::string name = text(2);
    stream.append({ms, 0}, std::vector<std::string_view>{name, "7", "b", "text"}, {});
    if (ms % 3 == 0) group.record({{ms, 0}, &consumer, 9, 1});
  }
  const std::string payload = dump(stream);
  ASSERT_TRUE(is_intact(payload));
  EXPECT_EQ(dump(std::get<Stream>(*restore(payload, {}))), payload);

  for (size_t size = 0; size < payload.size() - 11; ++size)
    EXPECT_FALSE(read(Format::stream_2, payload.substr(1, size)).ok());
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = payload;
    damaged[1 + below(payload.size() - 1)] ^= static_cast<char>(1 + below(255));
    EXPECT_FALSE(is_intact(damaged));
    const Result<Value> value = restore(damaged, {});
    EXPECT_TRUE(!value.ok() || restore(dump(std::get<Stream>(*value)), {}).ok());
  }
}

TEST(FilterCodec, RefusesACuckooFilterWithoutABucketSize) {
  auto settings = Filter::Settings::defaults(Filter::Kind::cuckoo);
  EXPECT_TRUE(restore(dump(Filter(settings)), {}).ok());
  settings.bucket_size = 0;
  EXPECT_FALSE(restore(dump(Filter(settings)), {}).ok());
}

}  // namespace
}  // namespace seawall::backend::rdb
