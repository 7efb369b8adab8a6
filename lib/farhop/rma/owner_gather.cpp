#include "farhop/rma/owner_gather.hpp"

#include <algorithm>
#include <cstring>

#include "farhop/core/fail.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

// A reply travels in packets that Open MPI sends over TCP without asking the receiver first.
constexpr std::size_t kPacketBytes = 63 << 10;
// Below the MPI_TAG_UB of every Open MPI transport, and far above the requests in flight.
constexpr int kReplyTags = 1 << 18;
constexpr std::size_t kPrefetchDistance = 16;

struct Header {
  std::uint32_t window;
  std::int32_t reply_tag;
};

// Sends each packet as it fills, while its bytes are still in the cache.
class Reply {
 public:
  Reply(Runtime& runtime, int rank, int tag) : runtime_{runtime}, rank_{rank}, tag_{tag} {}

  void add(const std::byte* bytes, std::size_t count) {
    while (count > 0) {
      if (!packet_) packet_ = std::make_shared_for_overwrite<Packet>();
      const std::size_t fitting = std::min(count, kPacketBytes - filled_);
      std::memcpy(packet_->data() + filled_, bytes, fitting);
      bytes += fitting;
      count -= fitting;
      filled_ += fitting;
      if (filled_ == kPacketBytes) send();
    }
  }

  void send() {
    if (filled_ == 0) return;
    MPI_Request request = MPI_REQUEST_NULL;
    int sent = 0;
    FARHOP_MPI(MPI_Isend, packet_->data(), static_cast<int>(std::exchange(filled_, 0)), MPI_BYTE,
               rank_, tag_, runtime_.replies, &request);
    FARHOP_MPI(MPI_Test, &request, &sent, MPI_STATUS_IGNORE);
    if (sent == 0) {
      runtime_.progress->track(request, Progress::kNoPeer, [kept = std::move(packet_)] {});
    }
  }

 private:
  using Packet = std::array<std::byte, kPacketBytes>;

  Runtime& runtime_;
  int rank_;
  int tag_;
  std::shared_ptr<Packet> packet_;
  std::size_t filled_ = 0;
};

void answer(Runtime& runtime, int sender, const Buffer<std::byte>& message) {
  const auto& header = *reinterpret_cast<const Header*>(message.data());
  const std::span extents{reinterpret_cast<const Extent*>(message.data() + sizeof header),
                          (message.size() - sizeof header) / sizeof(Extent)};
  const std::span<const std::byte> slice = runtime.windows.at(header.window).own_slice;
  Reply reply{runtime, sender, header.reply_tag};
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const std::uint64_t offset = extents[i].offset;
    if (offset + extents[i].bytes > slice.size()) fail("rank {} read past a window.", sender);
    const Extent ahead = extents[std::min(i + kPrefetchDistance, extents.size() - 1)];
    prefetch_row(slice.data() + ahead.offset, ahead.bytes);
    reply.add(slice.data() + offset, extents[i].bytes);
  }
  reply.send();
}

}  // namespace

void serve_gathers(Runtime& runtime) {
  runtime.progress->on(Message::kGather, [&runtime](int sender, const Buffer<std::byte>& message) {
    answer(runtime, sender, message);
  });
}

void ask_owner(const Window& window, int rank, std::span<const Extent> extents,
               std::span<std::byte> out, Completion& completion) {
  Runtime& runtime = window.cluster().runtime();
  runtime.last_reply_tag = (runtime.last_reply_tag + 1) % kReplyTags;
  const Header header{window.index(), runtime.last_reply_tag};
  for (std::size_t done = 0; done < out.size(); done += kPacketBytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    FARHOP_MPI(MPI_Irecv, out.data() + done,
               static_cast<int>(std::min(kPacketBytes, out.size() - done)), MPI_BYTE, rank,
               header.reply_tag, runtime.replies, &request);
    runtime.progress->track(request, rank, completion);
  }
  Buffer<std::byte> message(sizeof header + extents.size_bytes());
  std::memcpy(message.data(), &header, sizeof header);
  std::memcpy(message.data() + sizeof header, extents.data(), extents.size_bytes());
  runtime.progress->send(rank, Message::kGather, std::move(message));
}

}  // namespace farhop::rma
