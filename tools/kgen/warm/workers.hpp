#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace kgen::cli {

/// The processors that this process may use.
unsigned usable_processors();

/// Does the jobs numbered from 0 to `count` in forked processes, and gives each one's answer to
/// `done` in this process, as they end. There is no answer if the worker died. The calling process
/// must have no other thread that holds a lock which `work` needs.
void run_in_workers(std::size_t count, unsigned workers,
                    const std::function<std::string(std::size_t)>& work,
                    const std::function<void(std::size_t, std::optional<std::string>)>& done);

/// From now on, SIGINT, SIGTERM and SIGHUP first end the workers, and remove the file `draft`
/// unless that is empty.
void clean_up_on_interrupt(const std::string& draft);

}  // namespace kgen::cli
