#include "harness/hosted/runtime/sockets.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "harness/hosted/runtime/descriptors.h"
#include "harness/hosted/runtime/program.h"
#include "harness/hosted/runtime/streams.h"

namespace ringside::hosted::runtime {
namespace {

using Kind = File::Kind;

constexpr Word kTypeBits = 0xf;
constexpr std::uint16_t kClientPort = 40000;

bool listened = false;

/// 0 if there is no such file.
Word name_of(const char* path) {
  // syslog tries its socket twice for each line. No input can make that one.
  static Word missing = 0;
  const Word hash = hash_of(path, length_of(path));
  struct stat node{};
  if ((tracking && hash == missing) || sys(SYS_stat, path, &node) != 0) {
    missing = tracking ? hash : 0;
    return 0;
  }
  return name_of_socket(node.st_dev, node.st_ino);
}

Word name_of(const File& socket, Address address, Word size) {
  if (socket.family != AF_UNIX) {
    return __builtin_bswap16(at<sockaddr_in>(address)->sin_port);
  }
  char path[sizeof(sockaddr_un)] = {};
  size = least<Word>(most<Word>(size, 2), sizeof path) - 2;
  copy(path, at<sockaddr_un>(address)->sun_path, size);
  return path[0] != 0 ? name_of(path) : name_of_socket(0, hash_of(path, size));
}

File* new_socket(Word family, Word type) {
  File* const socket = new_file(Kind::kSocket);
  if (socket != nullptr) {
    socket->family = family;
    socket->type = type & kTypeBits;
    socket->nonblocking = (type & SOCK_NONBLOCK) != 0;
  }
  return socket;
}

Result make_pair(const Call& call) {
  File* const a = new_socket(call[0], call[1]);
  File* const b = new_socket(call[0], call[1]);
  if (b == nullptr) {
    return -ENFILE;
  }
  join(*a, *b);
  int* const fds = at<int>(call[3]);
  fds[0] = static_cast<int>(install(a));
  fds[1] = static_cast<int>(install(b));
  return least(fds[1], 0);
}

/// In start-up a Unix socket gets a real twin, so that its path exists and
/// other processes can connect to it.
Result bind_socket(File& socket, Call call) {
  if (socket.family == AF_UNIX && is_program()) {
    socket.name = kUnixSocketOfAProgram;
    return 0;
  }
  if (socket.family == AF_UNIX && !tracking) {
    socket.real = own_copy(
        sys(SYS_socket, AF_UNIX, socket.type | SOCK_NONBLOCK, 0), true);
    call.argument[0] = socket.real;
    if (const Result result = pass(call); result != 0) {
      sys(SYS_close, socket.real);
      socket.real = 0;
      return result;
    }
  }
  socket.name = name_of(socket, call[1], call.fd(2));
  return 0;
}

Result connect_socket(File& socket, const Call& call) {
  if (socket.family != AF_UNIX) {
    return -ENETUNREACH;
  }
  const Word name = name_of(socket, call[1], call.fd(2));
  File* const listener = name != 0 ? find_listener(name) : nullptr;
  File* const end =
      listener != nullptr ? add_client(*listener, File::Far::kPeer) : nullptr;
  if (end == nullptr) {
    return name == 0 ? -ENOENT : -ECONNREFUSED;
  }
  join(socket, *end);
  return 0;
}

/// Every Internet address is the loopback's.
Result give_address(const File& socket, Word port, Address to, Address size) {
  if (to == 0) {
    return 0;
  }
  union {
    sockaddr_in6 six;
    sockaddr_in four;
  } address{};
  address.four.sin_family = socket.family;
  socklen_t length = sizeof(sa_family_t);
  if (socket.family == AF_INET) {
    address.four.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
    length = sizeof address.four;
  } else if (socket.family == AF_INET6) {
    address.six.sin6_addr.s6_addr[15] = 1;
    length = sizeof address.six;
  }
  address.four.sin_port = __builtin_bswap16(port);
  copy(at<void>(to), &address, least(length, *at<socklen_t>(size)));
  *at<socklen_t>(size) = length;
  return 0;
}

Result accept_client(File& listener, const Call& call) {
  if (listener.kind != Kind::kListener) {
    return -EINVAL;
  }
  note_listening();
  File* const client = next_client(listener);
  if (client == nullptr) {
    return listener.nonblocking ? -EAGAIN : kBlock;
  }
  give_address(*client, kClientPort, call[1], call[2]);
  client->listener = 0;
  client->nonblocking =
      call.number == SYS_accept4 && (call[3] & SOCK_NONBLOCK) != 0;
  note_change();
  return install(client);
}

Result get_option(const File& socket, const Call& call) {
  int values[3] = {};
  socklen_t length = sizeof(int);
  if (call[1] == SOL_SOCKET) {
    switch (call[2]) {
      case SO_TYPE:
        values[0] = socket.type;
        break;
      case SO_DOMAIN:
        values[0] = socket.family;
        break;
      case SO_ACCEPTCONN:
        values[0] = socket.kind == Kind::kListener ? 1 : 0;
        break;
      case SO_SNDBUF:
      case SO_RCVBUF:
        values[0] = kBufferSize;
        break;
      case SO_PEERCRED:
        values[0] = static_cast<int>(sys(SYS_getpid));
        values[1] = static_cast<int>(sys(SYS_getuid));
        values[2] = static_cast<int>(sys(SYS_getgid));
        length = sizeof values;
        break;
      default:
        break;
    }
  }
  socklen_t& size = *at<socklen_t>(call[4]);
  size = least(size, length);
  copy(at<void>(call[3]), values, size);
  return 0;
}

Result shut_down(File& socket, Word how) {
  if (how == SHUT_RDWR) {
    disconnect(socket);
    return 0;
  }
  (how == SHUT_RD ? socket.no_more_input : socket.no_more_output) = true;
  stir(socket);
  if (how == SHUT_WR && socket.peer != 0) {
    world->files[socket.peer].no_more_input = true;
    stir(world->files[socket.peer]);
  }
  return 0;
}

}  // namespace

Result manage_sockets(const Call& call) {
  if (call.number == SYS_socketpair) {
    return make_pair(call);
  }
  if (call.number == SYS_socket) {
    return call[0] == AF_UNIX || call[0] == AF_INET || call[0] == AF_INET6
               ? install(new_socket(call[0], call[1]))
           : tracking ? -EAFNOSUPPORT
                      : take_real(pass(call));
  }
  File* const socket = file_of(call.fd());
  if (socket == nullptr) {
    return !is_real(call.fd()) ? -EBADF : tracking ? -ENOTSOCK : pass(call);
  }
  if (socket->kind != Kind::kSocket && socket->kind != Kind::kListener) {
    return -ENOTSOCK;
  }
  switch (call.number) {
    case SYS_bind:
      return bind_socket(*socket, call);
    case SYS_listen:
      socket->kind = Kind::kListener;
      return socket->real > 0 && !tracking
                 ? sys(SYS_listen, socket->real, SOMAXCONN)
                 : 0;
    case SYS_connect:
      return connect_socket(*socket, call);
    case SYS_accept:
    case SYS_accept4:
      return accept_client(*socket, call);
    case SYS_getsockname:
      if (socket->kind == Kind::kListener && socket->real > 0 && !tracking) {
        return sys(SYS_getsockname, socket->real, call[1], call[2]);
      }
      return give_address(*socket, socket->name, call[1], call[2]);
    case SYS_getpeername:
      return socket->far == File::Far::kNobody
                 ? -ENOTCONN
                 : give_address(*socket, kClientPort, call[1], call[2]);
    case SYS_getsockopt:
      return get_option(*socket, call);
    case SYS_shutdown:
      return shut_down(*socket, call[1]);
    default:
      return 0;
  }
}

File* find_listener(Word name) {
  for (FileId id = 1; id < world->file_count; ++id) {
    File& file = world->files[id];
    if (file.kind == Kind::kListener && (name == 0 || file.name == name)) {
      return &file;
    }
  }
  return nullptr;
}

File* add_client(File& listener, File::Far far) {
  File* const end = new_socket(listener.family, listener.type);
  if (end != nullptr) {
    end->far = far;
    end->name = listener.name;
    end->listener = id_of(listener);
    stir(listener);
  }
  return end;
}

File* next_client(const File& listener) {
  for (FileId id = 1;
       listener.kind == Kind::kListener && id < world->file_count; ++id) {
    if (world->files[id].listener == id_of(listener)) {
      return &world->files[id];
    }
  }
  return nullptr;
}

void note_listening() { listened = true; }
bool has_listened() { return listened; }

}  // namespace ringside::hosted::runtime
