#pragma once

#include <vector>

#include "backend/commands/handler.h"

namespace seawall::backend {

/// The handler of each command, by id; null for one that the backend does not serve.
std::vector<Handler> bind_handlers(bool in_cluster);

Family string_commands();
Family key_commands();
Family expiry_commands();
Family database_commands();
Family transaction_commands();
Family pubsub_commands();
Family client_commands();
Family lcs_commands();
Family config_commands();
Family info_commands();
Family diagnostic_commands();
Family memory_commands();
Family server_commands();
Family persistence_commands();
Family replication_commands();
Family cluster_order_commands();
Family cluster_report_commands();
Family script_commands();
Family function_commands();

Family bitmap_commands();
Family dump_commands();
Family migrate_commands();
Family filter_commands();
Family geo_commands();
Family geo_search_commands();
Family hash_commands();
Family hash_expiry_commands();
Family hyperloglog_commands();
Family list_commands();
Family list_pop_commands();
Family set_algebra_commands();
Family set_commands();
Family sort_commands();
Family sorted_set_algebra_commands();
Family sorted_set_commands();
Family sorted_set_range_commands();
Family stream_commands();
Family stream_group_commands();
Family stream_info_commands();
Family stream_pending_commands();
Family stream_read_commands();

}  // namespace seawall::backend
