// A client's input. The first byte chooses the limits and the size of the pieces in which it comes.

#include "tests/fuzz/target.h"
#include "wire/commands/keys.h"
#include "wire/request_parser.h"

namespace seawall::fuzz {
namespace {

using wire::RequestParser;

struct Reading {
  std::vector<std::vector<std::string>> requests;
  std::string error;

  bool operator==(const Reading&) const = default;
};

void keep(const wire::Request& request, Reading& reading) {
  reading.requests.emplace_back(request.args.begin(), request.args.end());
  if (!request.command->accepts(request.args.size())) return;
  wire::without_secrets(request);
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
    require(index < request.args.size(), "a key is one of the words");
    wire::exact_use(*request.command, request.args, use);
  });
}

Reading read(std::string_view input, size_t piece, const RequestParser::Limits& limits) {
  RequestParser parser;
  wire::Batch batch;
  Reading reading;
  for (size_t used = 0, arrived = 0; reading.error.empty();) {
    const Fenced waiting(input.substr(used, arrived - used));
    const RequestParser::Outcome outcome = parser.parse(waiting.view(), limits, batch);
    const auto requests = batch.requests();
    for (const wire::Request& request : requests) keep(request, reading);
    reading.error = outcome.error;
    const size_t taken = requests.empty() ? outcome.skipped : batch.end_of(requests.size() - 1);
    used += taken;
    require(used <= arrived, "no more is used than has come");
    if (taken > 0) continue;
    if (arrived == input.size()) break;
    arrived = std::min(arrived + piece, input.size());
  }
  return reading;
}

}  // namespace

void run(std::string_view input) {
  const uint8_t choice = take_byte(input);
  const RequestParser::Limits limits{.max_bulk = choice & 1 ? 16 : size_t{512} << 20,
                                     .authenticated = (choice & 2) == 0};
  require(read(input, 1 + choice / 4, limits) == read(input, input.size(), limits),
          "requests read the same in pieces as whole");
}

std::vector<std::string> seeds() {
  return {"0*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*0\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$0\r\n\r\n",
          "2AUTH user \"a\\x41\\n\" 'b\\''\r\n\r\nHELLO 3 AUTH a b\nCONFIG SET requirepass a\n",
          "0EVAL s 1 k a\nZUNIONSTORE d 2 a b\nXREAD COUNT 1 STREAMS a b 0 0\nSORT k STORE d\n",
          "0MIGRATE h 1 '' 0 1 AUTH2 a b KEYS k l\nGEORADIUS k 0 0 1 m STOREDIST d\nMSET a 1\n"};
}

}  // namespace seawall::fuzz
