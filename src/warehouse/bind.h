/* The steps of `tv_etl_new`. */
#pragma once

#include "warehouse/etl.h"

/* -1, with an error that suggests the nearest name, where the star has no such field. */
int tv_star_find_field(const TvStar *star, TvWord name, GError **error);
/* -1 likewise. A feed answers to its name, and to its table as that was written. */
int tv_star_find_feed(const TvStar *star, TvWord name, GError **error);

/* Lists the star's fields, with no types yet. Its feeds and the dimensions are already named. */
bool tv_star_list_fields(TvStar *star, const TvEtl *etl, GError **error);
/* Binds the feed's key, fields and `clean`, and finds the feeds that resolve its references. */
bool tv_feed_bind(TvFeed *feed, GError **error);
/* After its feeds: settles the fields' types, and binds `rules`, `defaults` and `prefer`. */
bool tv_star_bind_rules(TvStar *star, GError **error);
bool tv_star_add_stores(TvStar *star, TvEtl *etl, GError **error);
void tv_etl_add_tasks(TvEtl *etl);
