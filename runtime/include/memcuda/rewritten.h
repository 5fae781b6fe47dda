// Everything that rewritten source may call.
#pragma once

#include <memcuda/announce.h>
#include <memcuda/launch.h>
#include <memcuda/pinned.h>
#include <memcuda/pipeline.h>
#include <memcuda/residency.h>
#include <memcuda/tasks.h>
#include <memcuda/unasked.h>
