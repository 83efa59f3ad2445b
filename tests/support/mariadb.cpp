#include "tests/support/mariadb.h"

#include <unistd.h>

#include "loadtest/harness/failure.h"

namespace seawall::test {
namespace {

std::string output_of(const loadtest::Finished& finished) {
  if (finished.exit_code != 0) throw loadtest::failure("MariaDB: {}", finished.output);
  return finished.output.substr(0, finished.output.find_last_not_of('\n') + 1);
}

std::vector<std::string> server_command(const std::string& program, const TempFolder& folder,
                                        const std::vector<std::string>& more) {
  std::vector<std::string> command{program,
                                   "--no-defaults",
                                   "--datadir=" + (folder / "data").string(),
                                   "--tmpdir=" + folder.path().string(),
                                   "--innodb-log-file-size=4M",
                                   "--innodb-buffer-pool-size=16M",
                                   "--innodb-flush-log-at-trx-commit=0",
                                   "--debug-no-sync"};
  if (geteuid() == 0) command.emplace_back("--user=root");
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

}  // namespace

Mariadb::Mariadb() {
  output_of(run_to_end({.command = server_command("mariadb-install-db", folder_,
                                                  {"--skip-test-db", "--skip-name-resolve"})}));
  folder_.write("init.sql",
                fmt::format("CREATE DATABASE IF NOT EXISTS shop;\n"
                            "GRANT ALL ON *.* TO app@'%' IDENTIFIED BY '{}' WITH GRANT OPTION;\n",
                            password));
  start();
}

std::string Mariadb::url() const {
  return fmt::format("mysql://app:{}@127.0.0.1:{}/shop", password, port_);
}

std::string Mariadb::run(const std::string& sql) const {
  return output_of(run_to_end(
      {.command = {"mariadb", "--no-defaults", "--batch", "--raw", "--skip-column-names",
                   "--host=127.0.0.1", "--port=" + std::to_string(port_), "--user=app",
                   "--default-character-set=utf8mb4",
                   "--init-command=SET sql_mode = CONCAT(@@sql_mode, ',NO_BACKSLASH_ESCAPES')",
                   "--execute=" + sql, "shop"},
       .environment = {fmt::format("MYSQL_PWD={}", password)}}));
}

void Mariadb::start() {
  Command command =
      server_command("/usr/sbin/mariadbd", folder_,
                     {"--bind-address=127.0.0.1", "--port=" + std::to_string(port_),
                      "--skip-name-resolve", "--socket=" + (folder_ / "socket").string(),
                      "--init-file=" + (folder_ / "init.sql").string(),
                      "--character-set-server=utf8mb4", "--log-bin=binlog", "--binlog-format=ROW"});
  command.insert(command.end(), tls_options_.begin(), tls_options_.end());
  process_ = std::make_unique<Process>(loadtest::Launch{command});
  process_->wait_for_port(port_);
  run("SELECT 1");
}

void Mariadb::use_tls(const Authority::Identity& own) {
  tls_options_ = {"--ssl-cert=" + own.cert, "--ssl-key=" + own.key};
  stop();
  start();
}

void Mariadb::stop() {
  process_->stop();
  process_.reset();
}

}  // namespace seawall::test
