// A server that has a second thread before its first client. Each byte that it
// is sent is an order. Its argument says how it serves:
// pool|alone|unix|both|udp|parent|forking

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

constexpr std::size_t kPage = 4096;

sem_t has_client;
int client = -1;
long counter = 0;
char* guard = nullptr;
/// Volatile, so that the compiler leaves the faults and the loop in.
char* volatile place = nullptr;
volatile bool forever = true;

void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  if (fault->si_addr != guard) {
    _exit(1);
  }
  mprotect(guard, kPage, PROT_READ | PROT_WRITE);
}

[[gnu::noinline]] void crash() {
#ifdef FIXED
  place = reinterpret_cast<char*>(&counter);
#else
  place = nullptr;
#endif
  *place = 1;
}

[[gnu::noinline]] void spin() {
  while (forever) {
  }
}

[[gnu::noinline]] long descend(long depth) {
  const volatile long kept = depth;
  return forever ? descend(depth + 1) + kept : 0;
}

long append_to(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  const long size = write(file, "x", 1) == 1 ? lseek(file, 0, SEEK_END) : -1;
  close(file);
  return size;
}

long count_in_a_thread() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return &++counter; }, nullptr);
  pthread_join(thread, nullptr);
  return counter;
}

long run_child() {
  if (fork() == 0) {
    _exit(7);
  }
  int status = 0;
  wait(&status);
  return WEXITSTATUS(status);
}

[[gnu::noinline]] long obey(char order) {
  long number = 0;
  switch (order) {
    case 'c':
      return ++counter;
    case 'm':
      place = static_cast<char*>(malloc(70'000));
      return reinterpret_cast<long>(place);
    case 'f':
      return append_to("/tmp/made-by-threaded");
    case 'o':
      return append_to(std::getenv("OUTSIDE"));
    case 'r':
      return getrandom(&number, sizeof number, 0) + number / 2;
    case 'p':
      return getpid() + time(nullptr);
    case 't':
      return count_in_a_thread();
    case 'z':
      return usleep(3000);
    case 'K':
      return run_child();
    case 'G':
      place = guard;
      *place = 5;
      return *place;
    case 'U':
      return raise(SIGUSR1) + counter;
    case 'Z':
      return sleep(1000);
    case 'E':
      std::exit(3);
    case 'X':
      crash();
      return counter;
    case 'R':
      return descend(0);
    case 'L':
      spin();
      return counter;
    case 'M':
      while (forever) {
        place = static_cast<char*>(malloc(1 << 20));
        std::memset(place, 1, 1 << 20);
      }
      return 0;
    default:
      return 0;
  }
}

/// Only a message that starts with ! has orders.
void converse(int fd) {
  static char bytes[1 << 18];
  for (long size = 0; (size = read(fd, bytes, sizeof bytes)) > 0;) {
    dprintf(fd, "got %ld\n", size);
    for (long i = 1; bytes[0] == '!' && i < size; ++i) {
      dprintf(fd, "%ld\n", obey(bytes[i]));
    }
  }
  dprintf(fd, "bye\n");
  close(fd);
}

void* work(void* /*unused*/) {
  for (;;) {
    sem_wait(&has_client);
    converse(client);
  }
}

template <typename Address>
int serve(const Address& address, int type) {
  const auto* plain = reinterpret_cast<const sockaddr*>(&address);
  const int fd = socket(plain->sa_family, type, 0);
  if (bind(fd, plain, sizeof address) != 0 ||
      (type == SOCK_STREAM && listen(fd, 1) != 0)) {
    std::exit(1);
  }
  return fd;
}

int serve_port(std::uint16_t port, int type = SOCK_STREAM) {
  return serve(sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}},
               type);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const auto is = [&](const char* how) { return strcmp(argv[1], how) == 0; };
  guard = static_cast<char*>(
      mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  std::signal(SIGUSR1, [](int) { counter = 42; });
  dprintf(STDOUT_FILENO, "started %ld\n", append_to("/tmp/made-by-threaded"));
  if (is("parent") && fork() == 0) {
    pause();
  }
  sem_init(&has_client, 0, 0);
  pthread_t thread;
  pthread_create(&thread, nullptr, work, nullptr);
  if (is("udp")) {
    converse(serve_port(4242, SOCK_DGRAM));
  }
  pollfd sockets[] = {
      {is("unix") || is("both")
           ? serve(sockaddr_un{AF_UNIX, "/tmp/threaded"}, SOCK_STREAM)
           : serve_port(4242),
       POLLIN},
      {is("unix") ? -1 : serve_port(4243), POLLIN}};
  while (poll(sockets, 2, -1) > 0) {
    const int which = sockets[0].revents != 0 ? 0 : 1;
    client = accept(sockets[which].fd, nullptr, nullptr);
    dprintf(STDERR_FILENO, "socket %d\n", which);
    if (is("forking")) {
      run_child();
    }
    is("alone") ? converse(client) : void(sem_post(&has_client));
  }
}
