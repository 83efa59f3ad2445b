// After a `p`, messages of PostgreSQL's pgoutput. Otherwise the id's position, and then a MySQL
// binlog's column types, their metadata, the bitmap of columns and the rows.

#include "proxy/origin/feed/binlog_rows.h"
#include "proxy/origin/feed/pgoutput.h"
#include "tests/fuzz/target.h"

namespace seawall::fuzz {
namespace {

using namespace std::string_literals;

void read_pgoutput(std::string_view input) {
  proxy::PgOutput decoder(1, "id");
  while (!input.empty()) {
    const auto before = decoder.reached();
    proxy::ChangeLog::Piece piece;
    if (!decoder.decode(Fenced(take_part(input)).view(), piece).ok()) return;
    require(decoder.reached() >= before, "the position never goes back");
  }
}

void read_binlog(size_t position, std::string_view input) {
  const Fenced types(take_part(input));
  const auto rows = proxy::BinlogRows::describe(types.view(), Fenced(take_part(input)).view());
  if (!rows.ok()) return;
  const Fenced present(take_part(input));
  proxy::ByteReader in(input);
  for (size_t count = 1; in.more(); ++count) {
    const auto id = rows->read(in, present.view(), position);
    require(!id || input.find(*id) != input.npos, "an id is a part of its event");
    require(count <= input.size(), "every row takes a byte");
  }
}

}  // namespace

void run(std::string_view input) {
  const uint8_t choice = take_byte(input);
  choice == 'p' ? read_pgoutput(input) : read_binlog(choice, input);
}

std::vector<std::string> seeds() {
  const auto change = [](char kind, const std::string& rest) {
    return 'w' + std::string(24, '\0') + kind + "\0\0\0\1"s + rest + divider;
  };
  const std::string row = "\0\2t\0\0\0\4\\x41n"s;
  const std::string relation = "s\0t\0d\0\1\1id\0\0\0\0\x11\0\0\0\0"s;
  return {'p' + change('B', std::string(16, '\1')) + change('R', relation) +
              change('I', 'N' + row) + change('U', 'K' + row + 'N' + row) + change('D', 'K' + row) +
              change('T', "\0\0\0\0\1"s) + change('C', std::string(21, '\2')) + 'k' +
              std::string(17, '\3'),
          "\1\3\x0f\xf6\xfc"s + divider + "\x10\0\4\2\1"s + divider + "\x0f" + divider +
              "\0\7\0\0\0\2id\x80\1\1x"s};
}

}  // namespace seawall::fuzz
