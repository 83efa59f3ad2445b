#pragma once

#include <cstddef>
#include <string>

/// What a server needs of its process: signals, descriptors and the heap.
namespace seawall::wire {

/// Call first in main, before any thread starts. Ignores SIGPIPE, holds SIGTERM, SIGINT and SIGHUP
/// for `wait_for_signal`, and raises the limit on open files as far as allowed.
void prepare_process();
void raise_descriptor_limit();
/// Returns the number of the next of those three signals.
int wait_for_signal();
/// Has `wait_for_signal` return SIGTERM.
void request_shutdown();
/// Whether that has been called since this last was.
bool take_shutdown_request();

/// Names the calling thread, has it run promptly, and has its heap use huge pages once it is large.
void prepare_loop_thread(size_t index);

size_t resident_bytes();
/// Gives the heap's unused pages back to the system now.
void purge_heap();
/// The allocator's own report.
std::string describe_heap();

}  // namespace seawall::wire
