/* Which driver reads a place. */
#pragma once

#include "connect/place.h"
#include "model/source.h"

/* Fails, saying what is missing, if this build has no connector for places of this kind. */
bool tv_registry_require(TvPlaceKind kind, GError **error);
const TvDriver *tv_registry_driver(const TvPlace *place, GError **error);
