#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace kgen::cli {

/// The processors that this process may use.
unsigned usable_processors();

/// Does the jobs numbered from 0 to `count` in forked processes, and gives each one's answer to
/// `done` in this process, as they end. A job whose worker dies is tried once more, since the
/// system may have killed it for want of memory; after that it has no answer. The calling process
/// must have no other thread that holds a lock which `work` needs.
void run_in_workers(std::size_t count, unsigned workers,
                    const std::function<std::string(std::size_t)>& work,
                    const std::function<void(std::size_t, std::optional<std::string>)>& done);

/// From now on, a signal that ends the process first ends the workers, and removes the file
/// `temporary` unless that is empty.
void clean_up_on_interrupt(const std::string& temporary);

}  // namespace kgen::cli
