#include "wire/net/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "wire/headroom.h"

namespace seawall::wire {

std::string take_tls_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::strerror(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason ? reason : "unknown error";
}

/// What OpenSSL takes for its socket.
struct TlsSession::Transport {
  static TlsSession& owner(BIO* bio) { return *static_cast<TlsSession*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* into, size_t room, size_t* given) {
    TlsSession& session = owner(bio);
    *given = session.incoming.view().copy(into, room, session.incoming_used_);
    session.incoming_used_ += *given;
    if (session.incoming_used_ == session.incoming.size()) {
      session.incoming.clear();
      session.incoming_used_ = 0;
    }
    *given > 0 ? BIO_clear_retry_flags(bio) : BIO_set_retry_read(bio);
    return *given > 0;
  }

  static int write(BIO* bio, const char* bytes, size_t size, size_t* taken) {
    owner(bio).outgoing.append({bytes, size});
    *taken = size;
    return 1;
  }

  static BIO* open(TlsSession& session) {
    static BIO_METHOD* const method = [] {
      BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made, [](BIO*, int command, auto, void*) -> decltype(1L) {
        return command == BIO_CTRL_FLUSH;
      });
      return made;
    }();
    BIO* const bio = BIO_new(method);
    if (!bio) throw std::bad_alloc();
    BIO_set_data(bio, &session);
    BIO_set_init(bio, 1);
    return bio;
  }
};

TlsSession::TlsSession(const Tls::Context& context, const std::string& host) {
  if (context.handle) ssl_ = SSL_new(context.handle.get());
  const std::string& name = context.server_name.empty() ? host : context.server_name;
  if (!ssl_ || (!context.is_server && !expect_name(name, context.verify_name))) {
    failure_ = context.handle ? take_tls_error() : "no certificates are configured";
    return;
  }
  BIO* const transport = Transport::open(*this);
  SSL_set_bio(ssl_, transport, transport);
  if (context.is_server) {
    SSL_set_accept_state(ssl_);
  } else {
    note_stop(SSL_connect(ssl_));
  }
}

TlsSession::~TlsSession() { SSL_free(ssl_); }

bool TlsSession::expect_name(const std::string& name, bool verify) {
  ASN1_OCTET_STRING* const address = a2i_IPADDRESS(name.c_str());
  const bool is_address = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return (is_address || name.empty() || SSL_set_tlsext_host_name(ssl_, name.c_str()) == 1) &&
         (!verify || (!name.empty() && SSL_set1_host(ssl_, name.c_str()) == 1));
}

bool TlsSession::has_input() const { return !wants_input_ || ended_ || !failure_.empty(); }

size_t TlsSession::decrypt(std::span<char> into) {
  size_t filled = 0;
  wants_input_ = false;
  constexpr size_t handshake_bytes = 128 * 1024;
  if (!established_ && !has_headroom(handshake_bytes, Claim::buffer)) {
    failure_ = "the process has no memory left for a handshake";
  }
  ERR_clear_error();
  while (filled < into.size() && !wants_input_ && !ended_ && failure_.empty()) {
    size_t size = 0;
    if (SSL_read_ex(ssl_, into.data() + filled, into.size() - filled, &size) == 1) {
      filled += size;
      wants_input_ = incoming.empty() && SSL_has_pending(ssl_) == 0;
    } else {
      note_stop(0);
    }
  }
  established_ = established_ || (ssl_ && SSL_is_init_finished(ssl_) == 1);
  return filled;
}

void TlsSession::encrypt(std::string_view bytes) {
  size_t taken = 0;
  if (failure_.empty() && SSL_write_ex(ssl_, bytes.data(), bytes.size(), &taken) != 1) {
    failure_ = take_tls_error();
  }
}

void TlsSession::say_goodbye() {
  if (established_ && failure_.empty() && SSL_shutdown(ssl_) < 0) ERR_clear_error();
}

void TlsSession::trim() {
  if (incoming.empty()) incoming = Buffer();
  if (outgoing.empty()) outgoing = Buffer();
}

void TlsSession::note_stop(int result) {
  const int cause = SSL_get_error(ssl_, result);
  ended_ = cause == SSL_ERROR_ZERO_RETURN;
  wants_input_ = cause == SSL_ERROR_WANT_READ;
  if (ended_ || wants_input_) return;
  failure_ = take_tls_error();
  if (const auto verdict = SSL_get_verify_result(ssl_);
      verdict != X509_V_OK && SSL_get_verify_mode(ssl_) != SSL_VERIFY_NONE) {
    failure_ += fmt::format(" ({})", X509_verify_cert_error_string(verdict));
  }
}

}  // namespace seawall::wire
