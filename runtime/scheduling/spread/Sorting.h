#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace memcuda::scheduling {

/// Equal keys keep their order. Clang warns about the std::stable_sort of GCC 12's library.
template <class Item, class Key> void sortBy(std::vector<Item> &items, Key key) {
  std::vector<std::pair<decltype(key(items[0])), size_t>> keys;
  keys.reserve(items.size());
  for (const Item &item : items)
    keys.emplace_back(key(item), keys.size());
  std::ranges::sort(keys);
  const std::vector<Item> unsorted = items;
  for (size_t index = 0; index < items.size(); ++index)
    items[index] = unsorted[keys[index].second];
}

} // namespace memcuda::scheduling
