#pragma once

namespace memcuda {

/// Takes `link` out of a list that is linked through `outer`. Scopes need not end in the order in
/// which they began: the temporaries of one expression do not, and neither do coroutines.
template <class Link> void unlink(Link *&head, Link *link) {
  Link **place = &head;
  while (*place && *place != link)
    place = const_cast<Link **>(&(*place)->outer);
  if (*place)
    *place = link->outer;
}

} // namespace memcuda
