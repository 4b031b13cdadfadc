// Requests in the order of a key, and among equal keys in the order of insertion. It is a treap
// whose nodes are in the requests, so that it needs no memory and each call takes logarithmic time.
#pragma once

#include <cstdint>

namespace mw {

struct Request;

class RequestIndex {
 public:
  struct Entry {
    Request* request;
    uint64_t key = 0;
    uint64_t serial = 0;  // 0 while it is in no index.
    Entry* left = nullptr;
    Entry* right = nullptr;

    [[nodiscard]] bool is_listed() const { return serial != 0; }
  };

  [[nodiscard]] bool empty() const { return root_ == nullptr; }

  // Each does nothing if that has been done.
  void insert(Entry& entry, uint64_t key);
  void erase(Entry& entry);

  // Null if there is none.
  [[nodiscard]] Entry* first() const { return first_from(0); }
  [[nodiscard]] Request* first_with(uint64_t key) const;

 private:
  [[nodiscard]] Entry* first_from(uint64_t key) const;

  Entry* root_ = nullptr;
  uint64_t insertions_ = 0;
};

}  // namespace mw
