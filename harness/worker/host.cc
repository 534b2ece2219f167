#include "harness/worker/host.h"

#include <algorithm>

#include "harness/support/hash.h"
#include "harness/worker/channel.h"
#include "harness/worker/containment.h"

namespace ringside::worker {
namespace {

Reply answer(const Request& request, target::Target& target, proxy::Bytes& map,
             const support::Path& scratch) {
  Reply reply;
  target.reset();
  switch (request.kind) {
    case Request::Kind::kExplain:
    case Request::Kind::kExplainHastily:
      std::fill(map.begin(), map.end(), 0);
      reply.execution =
          target.explain(request.input, request.kind == Request::Kind::kExplain
                                            ? target::Patience::kFull
                                            : target::Patience::kHasty);
      // Counter 0 is a sink.
      reply.execution.coverage_hash = support::hash(std::span(map).subspan(1));
      break;
    case Request::Kind::kReach:
      std::fill(map.begin(), map.end(), 0);
      reply.is_so = target.reaches(request.input, request.failure);
      break;
    case Request::Kind::kOutwait:
      reply.is_so = target.ends_later(request.input);
      break;
    case Request::Kind::kTranscribe:
      reply.bytes = target.transcripts()->transcribe(request.input);
      break;
    case Request::Kind::kWriteCoverage:
      target.write_coverage(scratch / kCoverageFile);
      break;
  }
  return reply;
}

}  // namespace

void host(const target::Blueprint& blueprint, const std::string& model,
          const support::Path& scratch) {
  // Never destroyed: the process ends with it.
  static target::Target* target = nullptr;
  reporting_errors(kChannelFd, [&] {
    contain_worker(blueprint, scratch);
    target = blueprint.start({model}).release();
    proxy::Bytes map(target->map_size());
    target->set_map(map);
    const target::Identity identity = target->identity();
    send(kChannelFd,
         Reply{.text = identity.model, .qemu_version = identity.qemu_version});
    for (Request request; receive(kChannelFd, request);) {
      send(kChannelFd, answer(request, *target, map, scratch));
    }
  });
}

}  // namespace ringside::worker
