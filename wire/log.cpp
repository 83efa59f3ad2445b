#include "wire/log.h"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <boost/locale/encoding_utf.hpp>
#include <mutex>

#include "wire/log_format.h"

namespace seawall::log {
namespace {

constexpr size_t queued_lines = 2048;

class JsonMessage final : public spdlog::custom_flag_formatter {
  void format(const spdlog::details::log_msg& line, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    out.append(json_quoted({line.payload.data(), line.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

std::unique_ptr<spdlog::formatter> formatter_for(Format format) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<JsonMessage>('*').set_pattern(
      format == Format::text ? "%Y-%m-%d %H:%M:%S.%e %l %v"
                             : R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%*})");
  return formatter;
}

struct Output {
  Output() { logger->set_formatter(formatter_for(format)); }

  std::mutex mutex;
  Format format = Format::text;
  std::shared_ptr<spdlog::details::thread_pool> queue;
  std::shared_ptr<spdlog::logger> logger =
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
};

Output& output() {
  static Output instance;
  return instance;
}

void replace_logger(std::shared_ptr<spdlog::logger> logger,
                    std::shared_ptr<spdlog::details::thread_pool> queue) {
  logger->set_level(spdlog::level::trace);
  logger->flush_on(spdlog::level::trace);
  std::unique_lock lock(output().mutex);
  logger->set_formatter(formatter_for(output().format));
  output().logger.swap(logger);
  output().queue.swap(queue);
  lock.unlock();
  // The old queue's thread ends before its logger goes: ThreadSanitizer cannot see into spdlog.
  queue.reset();
}

std::atomic<Level> threshold = Level::info;

}  // namespace

Status start(const std::string& file) {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stdout_sink_mt>();
  try {
    if (!file.empty()) sink = std::make_shared<spdlog::sinks::basic_file_sink_mt>(file);
  } catch (const spdlog::spdlog_ex& failure) {
    return fail("cannot open the log file: {}", failure.what());
  }
  const auto queue = std::make_shared<spdlog::details::thread_pool>(queued_lines, 1);
  replace_logger(std::make_shared<spdlog::async_logger>(
                     "", sink, queue, spdlog::async_overflow_policy::overrun_oldest),
                 queue);
  return {};
}

void stop() {
  replace_logger(
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>()), {});
}

void set_level(Level level) { threshold = level; }

void set_format(Format format) {
  const std::lock_guard lock(output().mutex);
  output().format = format;
  output().logger->set_formatter(formatter_for(format));
}

void write(Level level, std::string_view line) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err, spdlog::level::off};
  if (level < threshold) return;
  const std::lock_guard lock(output().mutex);
  output().logger->log(levels.at(static_cast<size_t>(level)), line);
}

std::string quoted(std::string_view bytes, size_t limit) {
  constexpr std::string_view special = "\\\"\n\r\t\a\b";
  constexpr std::string_view letters = "\\\"nrtab";
  std::string text = "\"";
  for (const char byte : bytes.substr(0, limit)) {
    if (const size_t at = special.find(byte); at != std::string_view::npos) {
      text += {'\\', letters[at]};
    } else if (byte >= ' ' && byte <= '~') {
      text += byte;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return text + (bytes.size() > limit ? "\"..." : "\"");
}

std::string json_quoted(std::string_view text) {
  std::string json = "\"";
  for (const char letter : boost::locale::conv::utf_to_utf<char>(text.begin(), text.end())) {
    if (letter == '"' || letter == '\\') json += '\\';
    if (static_cast<unsigned char>(letter) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      json += letter;
    }
  }
  return json + '"';
}

}  // namespace seawall::log
