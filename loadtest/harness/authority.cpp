#include "loadtest/harness/authority.h"

#include "loadtest/harness/process.h"

namespace seawall::loadtest {

Authority::Authority() { make("ca", {"-noenc"}); }

Authority::Identity Authority::issue(const std::string& names, const std::string& password) {
  std::vector<std::string> arguments{"-CA",     file(),
                                     "-CAkey",  folder_.path() / "ca.key",
                                     "-addext", "basicConstraints=CA:FALSE",
                                     "-addext", "subjectAltName=" + names};
  if (password.empty()) {
    arguments.emplace_back("-noenc");
  } else {
    arguments.insert(arguments.end(), {"-passout", "pass:" + password});
  }
  return make("holder" + std::to_string(++issued_), arguments);
}

std::vector<std::string> Authority::directives() {
  const Identity own = issue();
  return {"--tls-cert-file", own.cert, "--tls-key-file", own.key, "--tls-ca-cert-file", file()};
}

Authority::Identity Authority::make(const std::string& name,
                                    const std::vector<std::string>& arguments) const {
  Identity made{folder_.path() / (name + ".crt"), folder_.path() / (name + ".key")};
  std::vector<std::string> command{
      "openssl", "req",         "-x509",   "-newkey", "ec",   "-pkeyopt", "ec_paramgen_curve:P-256",
      "-subj",   "/CN=" + name, "-keyout", made.key,  "-out", made.cert};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Finished result = run_to_end({.command = command});
  if (result.exit_code != 0) throw std::runtime_error(result.output);
  return made;
}

}  // namespace seawall::loadtest
