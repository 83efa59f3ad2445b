#include "backend/cluster/message.h"

#include <boost/endian/buffers.hpp>
#include <cstring>

namespace seawall::backend::cluster {
namespace {

using U16 = boost::endian::big_uint16_buf_t;
using U32 = boost::endian::big_uint32_buf_t;
using U64 = boost::endian::big_uint64_buf_t;
using Ip = std::array<char, Address::max_ip_size + 1>;
using Bitmap = std::array<char, sizeof(SlotSet)>;
using Type = Message::Type;

constexpr std::array<char, 4> signature{'R', 'C', 'm', 'b'};
constexpr uint16_t version = 1;
constexpr uint16_t hostname_extension = 0;
constexpr size_t extension_alignment = 8;
constexpr size_t max_control_size = size_t{1} << 20;
constexpr size_t max_publication_size = size_t{1} << 30;

enum Mark : uint8_t { paused = 1, manual = 2, has_extensions = 4 };

struct Preamble {
  std::array<char, 4> signature;
  U32 size;
  U16 version;
  U16 port;
  U16 type;
  U16 gossip_count;
};

struct Header {
  Preamble start;
  U64 current_epoch;
  U64 config_epoch;
  U64 offset;
  NodeId sender;
  Bitmap slots;
  NodeId primary;
  Ip ip;
  U16 extension_count;
  std::array<char, 30> reserved;
  U16 plain_port;
  U16 bus_port;
  U16 flags;
  uint8_t cluster_is_down;
  std::array<uint8_t, 3> marks;
};

struct GossipEntry {
  NodeId id;
  U32 asked_at;
  U32 answered_at;
  Ip ip;
  U16 port;
  U16 bus_port;
  U16 flags;
  U16 plain_port;
  U16 reserved;
};

struct ExtensionHeader {
  /// With this header.
  U32 size;
  U16 type;
  U16 reserved;
};

struct Update {
  U64 epoch;
  NodeId id;
  Bitmap slots;
};

struct PublicationSizes {
  U32 channel;
  U32 payload;
};

static_assert(sizeof(Header) == 2256 && sizeof(GossipEntry) == 104 && sizeof(Update) == 2096);

Result<std::string_view> take_bytes(std::string_view& bytes, size_t count) {
  if (bytes.size() < count) return Error("it is shorter than its parts");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <class Part>
Result<Part> take(std::string_view& bytes) {
  Part part{};
  std::memcpy(static_cast<void*>(&part), TRY(take_bytes(bytes, sizeof part)).data(), sizeof part);
  return part;
}

template <class Part>
void put(std::string& bytes, const Part& part) {
  bytes.append(reinterpret_cast<const char*>(&part), sizeof part);
}

Result<NodeId> checked(const NodeId& id) {
  if (!NodeId::parse(id.text())) return Error("a node id is not hexadecimal");
  return id;
}

Result<Epoch> checked(const U64& epoch) {
  if (epoch.value() > max_epoch) return Error("an epoch is out of range");
  return epoch.value();
}

Result<std::string> name_in(std::string_view field) {
  const std::string_view name = field.substr(0, field.find('\0'));
  if (name.size() == field.size() || name.size() > max_hostname_size || !is_plain_name(name)) {
    return Error("an address or a host name is malformed");
  }
  return std::string(name);
}

Result<Address> address_of(const Ip& ip, U16 port, U16 bus_port, U16 plain_port) {
  return Address{TRY(name_in({ip.data(), ip.size()})), port.value(), bus_port.value(),
                 plain_port.value()};
}

Ip field_of(const std::string& ip) {
  Ip field{};
  ip.copy(field.data(), Address::max_ip_size);
  return field;
}

Status read_header(const Header& header, Message& message) {
  message.type = static_cast<Type>(header.start.type.value());
  message.sender = TRY(checked(header.sender));
  message.address =
      TRY(address_of(header.ip, header.start.port, header.bus_port, header.plain_port));
  message.flags = header.flags.value();
  if (header.primary != NodeId()) message.primary = TRY(checked(header.primary));
  if (message.primary == message.sender) return Error("its sender follows itself");
  message.current_epoch = TRY(checked(header.current_epoch));
  message.config_epoch = TRY(checked(header.config_epoch));
  message.slots = std::bit_cast<SlotSet>(header.slots);
  message.offset = header.offset.value();
  message.cluster_is_down = header.cluster_is_down != 0;
  message.paused = header.marks[0] & paused;
  message.manual = header.marks[0] & manual;
  return {};
}

Status read_heartbeat(const Header& header, std::string_view& rest, Message& message) {
  for (size_t left = header.start.gossip_count.value(); left > 0; --left) {
    const auto entry = TRY(take<GossipEntry>(rest));
    Gossip gossip{.id = TRY(checked(entry.id)),
                  .flags = entry.flags.value(),
                  .asked_at = entry.asked_at.value(),
                  .answered_at = entry.answered_at.value()};
    gossip.address = TRY(address_of(entry.ip, entry.port, entry.bus_port, entry.plain_port));
    message.gossip.push_back(std::move(gossip));
  }
  if (!(header.marks[0] & has_extensions)) return {};
  for (size_t left = header.extension_count.value(); left > 0; --left) {
    const auto extension = TRY(take<ExtensionHeader>(rest));
    const size_t size = extension.size.value();
    if (size == 0 || size % extension_alignment != 0) return Error("an extension has a bad size");
    const std::string_view body = TRY(take_bytes(rest, size - sizeof extension));
    if (extension.type.value() == hostname_extension) message.hostname = TRY(name_in(body));
  }
  return {};
}

Status read_body(const Header& header, std::string_view& rest, Message& message) {
  if (message.is_heartbeat()) return read_heartbeat(header, rest, message);
  if (message.is_publication()) {
    const auto sizes = TRY(take<PublicationSizes>(rest));
    message.channel = TRY(take_bytes(rest, sizes.channel.value()));
    message.payload = TRY(take_bytes(rest, sizes.payload.value()));
  } else if (message.type == Type::fail) {
    const auto subject = TRY(take<NodeId>(rest));
    message.subject = TRY(checked(subject));
  } else if (message.type == Type::update) {
    const auto update = TRY(take<Update>(rest));
    message.subject = TRY(checked(update.id));
    message.subject_epoch = TRY(checked(update.epoch));
    message.subject_slots = std::bit_cast<SlotSet>(update.slots);
  } else if (message.type >= Type::module) {
    rest = {};
  }
  return {};
}

void write_body(const Message& message, std::string& bytes) {
  for (const Gossip& gossip : message.gossip) {
    const Address& address = gossip.address;
    put(bytes, GossipEntry{gossip.id, U32(gossip.asked_at), U32(gossip.answered_at),
                           field_of(address.ip), U16(address.port), U16(address.bus_port),
                           U16(gossip.flags), U16(address.plain_port), U16(0)});
  }
  if (!message.hostname.empty()) {
    const size_t padded = (message.hostname.size() / extension_alignment + 1) * extension_alignment;
    put(bytes,
        ExtensionHeader{U32(sizeof(ExtensionHeader) + padded), U16(hostname_extension), U16(0)});
    bytes.append(message.hostname).append(padded - message.hostname.size(), '\0');
  }
  if (message.is_publication()) {
    put(bytes, PublicationSizes{U32(message.channel.size()), U32(message.payload.size())});
    bytes.append(message.channel).append(message.payload);
  } else if (message.type == Type::fail) {
    put(bytes, message.subject);
  } else if (message.type == Type::update) {
    put(bytes, Update{U64(message.subject_epoch), message.subject,
                      std::bit_cast<Bitmap>(message.subject_slots)});
  }
}

}  // namespace

std::optional<NodeId> NodeId::parse(std::string_view text) {
  NodeId id;
  if (text.size() != id.digits.size() || text.find_first_not_of("0123456789abcdef") != text.npos) {
    return std::nullopt;
  }
  text.copy(id.digits.data(), text.size());
  return id;
}

bool is_plain_name(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view(".:-_%").find(letter) != std::string_view::npos;
  });
}

Result<size_t> message_size(std::string_view bytes) {
  if (bytes.size() < sizeof(Preamble)) return size_t{0};
  const auto start = TRY(take<Preamble>(bytes));
  if (start.signature != signature) return Error("it lacks the signature of the cluster bus");
  if (start.version.value() != version) return fail("it has version {}", start.version.value());
  const auto type = static_cast<Type>(start.type.value());
  const bool carries_data = type == Type::publish || type >= Type::module;
  const size_t size = start.size.value();
  if (size < sizeof(Header) || size > (carries_data ? max_publication_size : max_control_size)) {
    return fail("it claims to have {} bytes", size);
  }
  return size;
}

Result<Message> decode(std::string_view bytes) {
  if (TRY(message_size(bytes)) != bytes.size()) return Error("it is not of the size it claims");
  const auto header = TRY(take<Header>(bytes));
  Message message;
  TRY(read_header(header, message));
  TRY(read_body(header, bytes, message));
  if (!bytes.empty()) return Error("it is longer than its parts");
  return message;
}

std::string encode(const Message& message) {
  std::string bytes(sizeof(Header), '\0');
  write_body(message, bytes);
  // Newer servers send host names only to a node whose heartbeats have the mark for extensions.
  const auto marks = static_cast<uint8_t>(message.paused * paused | message.manual * manual |
                                          message.is_heartbeat() * has_extensions);
  const Header header{
      .start = {signature, U32(bytes.size()), U16(version), U16(message.address.port),
                U16(static_cast<uint16_t>(message.type)), U16(message.gossip.size())},
      .current_epoch = U64(message.current_epoch),
      .config_epoch = U64(message.config_epoch),
      .offset = U64(message.offset),
      .sender = message.sender,
      .slots = std::bit_cast<Bitmap>(message.slots),
      .primary = message.primary.value_or(NodeId()),
      .ip = field_of(message.address.ip),
      .extension_count = U16(!message.hostname.empty()),
      .reserved = {},
      .plain_port = U16(message.address.plain_port),
      .bus_port = U16(message.address.bus_port),
      .flags = U16(message.flags),
      .cluster_is_down = message.cluster_is_down,
      .marks = {marks}};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

}  // namespace seawall::backend::cluster
