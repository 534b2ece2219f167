// Does what each letter of its argument says, and then of its input. After each
// line it prints all that a restore has to put back.

#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kPages = 8;

char statics[kPages * kPage];
char* mapped = nullptr;
char* heap = nullptr;
int own_file = -1;
int channel[2] = {-1, -1};
volatile unsigned count = 0;

char* map_pages() {
  return static_cast<char*>(mmap(nullptr, kPages * kPage,
                                 PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

unsigned sum(const char* pages) {
  unsigned total = 0;
  for (std::size_t i = 0; pages != nullptr && i < kPages; ++i) {
    total = total * 31 + pages[i * kPage];
  }
  return total;
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] void descend(long levels) {
  volatile char frame[1024];
  frame[0] = 1;
  if (levels != 0) {
    descend(levels - 1);
  }
  count = count + frame[0];
}

void add_to_file(const char* path) {
  const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  count = count + write(fd, "x", 1);
  close(fd);
}

/// All of these are harmless.
void change_state(char letter) {
  const std::size_t page = count % kPages * kPage;
  char byte = 0;
  switch (letter) {
    case 's':
      ++statics[page];
      break;
    case 'm':
      mapped = mapped != nullptr ? mapped : map_pages();
      ++mapped[page];
      break;
    case 'u':
      munmap(mapped, mapped != nullptr ? kPages * kPage : 0);
      mapped = nullptr;
      break;
    case 'd':
      madvise(mapped, kPages * kPage / 2, MADV_DONTNEED);
      break;
    case 'b':
      heap = heap != nullptr ? heap : static_cast<char*>(sbrk(kPages * kPage));
      ++heap[page];
      break;
    case 'B':
      sbrk(heap != nullptr ? -static_cast<long>(kPages * kPage) : 0);
      heap = nullptr;
      break;
    case 'o':
      own_file = open("/etc/passwd", O_RDONLY);
      break;
    case 'r':
      count = count + read(own_file, &statics[page], 1);
      break;
    case 'c':
      close(own_file);
      own_file = -1;
      break;
    case 'i':
      std::signal(SIGUSR1, SIG_IGN);
      break;
    case 'I':
      std::signal(SIGUSR1, SIG_DFL);
      break;
    case 'k':
      descend(160);
      break;
    case 'w':
      add_to_file("/tmp/unruly");
      break;
    case 'W':
      unlink("/tmp/unruly");
      break;
    case 'n':
      count = count + getrandom(&statics[page], 1, 0) + getpid() + clock();
      break;
    case 'p':
      count = count + (channel[0] < 0 ? pipe2(channel, O_NONBLOCK)
                                      : write(channel[1], "x", 1));
      break;
    case 'P':
      count = count + read(channel[0], &byte, 1);
      break;
    default:
      break;
  }
}

void misbehave(char letter) {
  switch (letter) {
    case 't': {
      pthread_t thread;
      pthread_create(
          &thread, nullptr, [](void*) -> void* { return &++statics[0]; },
          nullptr);
      pthread_join(thread, nullptr);
      break;
    }
    case 'f':
      fork() == 0 ? _exit(0) : static_cast<void>(wait(nullptr));
      break;
    case 'A':
      std::abort();
    case 'U':
      munmap(mapped, kPages * kPage);
      count = count + mapped[0];
      break;
    case 'E':
      std::exit(3);
    case 'L':
      while (true) {
        count = count + 1;
      }
    case 'Z':
      pause();
      break;
    case 'M':
      // No more than this, even if nothing stops it.
      for (std::size_t size = 0; size < 512 << 20; size += kPages * kPage) {
        std::memset(map_pages(), 1, kPages * kPage);
      }
      break;
    case 'R':
      descend(-1);
      break;
    case 'F':
      for (int children = 0; children < 200; ++children) {
        if (fork() == 0) {
          pause();
        }
      }
      break;
    case 'T': {
      // Its coverage must be in before the program goes on.
      static sem_t started;
      sem_init(&started, 0, 0);
      pthread_t thread;
      pthread_create(
          &thread, nullptr,
          [](void*) -> void* {
            return statics + sem_post(&started) + pause() + 1;
          },
          nullptr);
      sem_wait(&started);
      break;
    }
    default:
      break;
  }
}

/// The rest of the line is a path to read or write, or a port to connect to.
void reach_out(char how, const char* place) {
  const sockaddr_in address{
      AF_INET, htons(std::atoi(place)), {htonl(INADDR_LOOPBACK)}};
  const int result =
      how == '@'
          ? connect(socket(AF_INET, SOCK_STREAM, 0),
                    reinterpret_cast<const sockaddr*>(&address), sizeof address)
          : open(place, how == '<' ? O_RDONLY : O_WRONLY | O_CREAT, 0600);
  std::printf("%c %s\n", how, result < 0 ? "denied" : "done");
}

void obey(const char* letters, bool harmless) {
  for (; *letters != '\0'; ++letters) {
    count = count * 5 + *letters;
    change_state(*letters);
    if (!harmless) {
      misbehave(*letters);
    }
  }
  struct stat file{};
  stat("/tmp/unruly", &file);
  struct sigaction action{};
  sigaction(SIGUSR1, nullptr, &action);
  const int next_fd = dup(1);
  close(next_fd);
  char line[256];
  std::snprintf(line, sizeof line, "%x %x %x %x %p %p %d %ld %ld %d\n", count,
                sum(statics), sum(mapped), sum(heap), mapped, sbrk(0), next_fd,
                lseek(own_file, 0, SEEK_CUR), file.st_size,
                action.sa_handler == SIG_IGN);
  // So that coverage depends on all of it.
  for (const char* at = line; *at != '\0'; ++at) {
    for (int n = *at % 4; n > 0; --n) {
      count = count + 1;
    }
  }
  std::fputs(line, stdout);
}

}  // namespace

/// With a second argument, it does only what is harmless.
int main(int argc, char** argv) {
  static char buffers[2][BUFSIZ];  // malloc would move the break too.
  std::setbuf(stdin, buffers[0]);
  std::setbuf(stdout, buffers[1]);
  obey(argv[1], argc > 2);
  for (char line[256]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    line[std::strcspn(line, "\n")] = '\0';
    if (argc == 2 && std::strspn(line, "<>@") != 0) {
      reach_out(line[0], line + 1);
    } else {
      obey(line, argc > 2);
    }
  }
}
