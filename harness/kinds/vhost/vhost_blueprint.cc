#include "harness/kinds/vhost/vhost_blueprint.h"

#include <fmt/core.h>

#include "harness/kinds/vhost/afl_edges.h"
#include "harness/kinds/vhost/export.h"
#include "harness/kinds/vhost/hosted_debuggee.h"
#include "harness/kinds/vhost/hosted_target.h"
#include "harness/kinds/vhost/qemu_route.h"
#include "harness/kinds/vhost/verdict.h"
#include "harness/kinds/vhost/vhost_debuggee.h"
#include "harness/kinds/vhost/vhost_target.h"
#include "harness/kinds/virtio/dump_export.h"
#include "harness/kinds/virtio/dumps/replay.h"
#include "harness/support/installation.h"
#include "proxy/error.h"
#include "proxy/vhost/format.h"

namespace ringside::vhost {
namespace {

/// Null if it is to be live. If the backend fails to start that way too, the
/// user gets the live route's error, which has its log.
template <typename Hosted>
std::unique_ptr<Hosted> try_hosting(const Settings& settings,
                                    const auto& argument,
                                    std::string& why_live) try {
  return is_hosted(settings) ? std::make_unique<Hosted>(settings, argument)
                             : nullptr;
} catch (const hosted::CannotHost& error) {
  why_live = fmt::format(
      "the backend cannot be hosted, since {}; it runs live, with no snapshot",
      error.what());
  return nullptr;
}

}  // namespace

VhostBlueprint::VhostBlueprint(target::Options options, target::Values values,
                               Settings settings)
    : Blueprint(
          std::move(options),
          proxy::vhost::format_name(
              settings.type, settings.queues.value_or(settings.type.queues),
              settings.control, vhost::is_hosted(settings)),
          {.isolation = target::Hosting::Isolation::kRemote}),
      values_(std::move(values)),
      settings_(std::move(settings)) {
  if (this->options().vetted) {
    return;
  }
  if (settings_.spawn.empty() && !this->options().overwrite_disk) {
    throw proxy::UserError(fmt::format(
        "inputs would overwrite the disk, or whatever else the running backend "
        "at {} serves; give --overwrite-disk if that may be lost, or --spawn",
        settings_.socket));
  }
  if (settings_.via_qemu && !exists(qemu_program())) {
    support::ensure_flavour(kQemuFlavour);
  }
}

std::unique_ptr<target::Target> VhostBlueprint::start(
    const target::Purpose& purpose) const {
  std::string why_live;
  if (auto hosted = try_hosting<HostedTarget>(settings_, purpose, why_live)) {
    return hosted;
  }
  auto backend = std::make_unique<VhostTarget>(settings_, purpose.campaign);
  backend->set_note(why_live);
  if (purpose.only_new_coverage) {
    backend->report_only_news();
  }
  return backend;
}

std::unique_ptr<debug::Debuggee> VhostBlueprint::start_debuggee(
    const target::Input& input) const {
  std::string why_live;
  if (auto hosted =
          try_hosting<HostedDebuggee>(settings_, input.bytes, why_live)) {
    return hosted;
  }
  return std::make_unique<VhostDebuggee>(settings_, input.bytes);
}

void VhostBlueprint::open_gdb(const target::Input& input) const {
  if (!is_hosted()) {
    throw proxy::UserError(
        "--gdb-backend is for a hosted backend: give --spawn, without --live "
        "or --via-qemu");
  }
  open_gdb_on_backend(settings_, input.bytes);
}

std::unique_ptr<target::Blueprint> VhostBlueprint::live() const {
  target::Options other = options();
  target::Values values = values_;
  route_live(other, values);
  return std::make_unique<VhostBlueprint>(other, values);
}

target::Export VhostBlueprint::export_input(const std::string& format,
                                            const target::Input& input) const {
  if (format == "c") {
    return export_front_end(settings_, input);
  }
  if (format != "dump") {
    throw proxy::UserError("a backend's input is exported as c or dump");
  }
  if (proxy::as_text(input.bytes).starts_with(proxy::vhost::kMagic)) {
    throw proxy::UserError(
        "a dump holds no control messages and no history; try --format c");
  }
  return ringside::virtio::export_dump(*this, input);
}

target::DumpReplay VhostBlueprint::replay_of(
    const target::DumpFiles& files) const {
  return virtio_dump::replay(
      files, settings_.type.id,
      proxy::vhost::grammar_for(
          settings_.type, settings_.queues.value_or(settings_.type.queues)));
}

coverage::Summary VhostBlueprint::read_coverage(
    const support::Path& file) const {
  return read_afl_edges(file);
}

std::vector<target::Input> VhostBlueprint::start_inputs() const {
  return corpus_named(fmt::format("virtio-{}", settings_.type.name));
}

bool VhostBlueprint::is_ended_by(const target::Execution& execution) const {
  return is_attached() && !is_stray_write(execution);
}

bool VhostBlueprint::needs_only_a_guest(const target::Input& input) const {
  return settings_.via_qemu || !has_messages(proxy::vhost::decode(input.bytes));
}

std::unique_ptr<target::Blueprint> VhostBlueprint::through_qemu() const {
  if (settings_.type.qemu.empty()) {
    return nullptr;
  }
  if (!exists(qemu_program())) {
    throw proxy::HarnessError(
        "that needs a QEMU which is not built; " +
        support::how_to_build(fmt::format("--flavour {}", kQemuFlavour)));
  }
  target::Options other = options();
  target::Values values = values_;
  route_through_qemu(other, values);
  return std::make_unique<VhostBlueprint>(other, values);
}

}  // namespace ringside::vhost
