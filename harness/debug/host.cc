#include "harness/debug/host.h"

#include "harness/debug/commands.h"
#include "harness/debug/interrupt.h"
#include "harness/support/json_file.h"
#include "harness/worker/messages.h"

namespace ringside::debug {

using worker::kChannelFd;
using worker::Reply;

void store_start(const target::Input& input, const support::Path& scratch) {
  support::write_file(scratch / "start", input.bytes);
  support::write_file(scratch / "model", input.model);
}

target::Input load_start(const support::Path& scratch) {
  return {support::read_file(scratch / "start", proxy::kMaxInputFileSize),
          std::string(proxy::as_text(support::read_file(
              scratch / "model", proxy::kMaxInputFileSize)))};
}

void host(const target::Blueprint& blueprint, const support::Path& scratch) {
  // Never destroyed: the process ends with them.
  static Debuggee* debuggee = nullptr;
  static Session* session = nullptr;
  try {
    catch_ctrl_c();
    debuggee =
        start_debuggee(blueprint, load_start(scratch), scratch).release();
    session = new Session(*debuggee);
    send(kChannelFd, Reply{.text = "{}"});
    for (worker::Request request; receive(kChannelFd, request);) {
      const std::string line(proxy::as_text(request.input));
      send(kChannelFd,
           Reply{.text = support::json_text(execute(*session, line))});
    }
  } catch (const UserError& error) {
    send(kChannelFd, Reply{Reply::Status::kUserError, error.what()});
  } catch (const std::exception& error) {
    send(kChannelFd, Reply{Reply::Status::kHarnessError, error.what()});
  }
}

}  // namespace ringside::debug
