#pragma once

#include <span>

#include "backend/cluster/view.h"

/// The text of CLUSTER NODES and of nodes.conf, as Redis has it.
namespace seawall::backend::cluster {

/// A node's port for a client that has TLS, or has not.
inline uint16_t port_for(const Address& address, bool tls) {
  return !tls && address.plain_port != 0 ? address.plain_port : address.port;
}

/// One line, without its end.
std::string describe_node(const View& view, const Node& node, bool tls);
std::string write_nodes_file(const View& view);
/// An error names the line. What the file says about failures is left out, since it may be old.
Result<View> read_nodes_file(std::span<const std::string> lines);

}  // namespace seawall::backend::cluster
