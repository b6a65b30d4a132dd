#include "connect/registry.h"

#include "config.h"
#include "connect/files/files.h"
#include "connect/mysql/driver.h"
#include "connect/odbc/driver.h"
#include "connect/postgres/driver.h"
#include "connect/sqlite/driver.h"

typedef struct {
    bool is_built;
    const char *feature;
    const char *package;
} Connector;

static const Connector connectors[] = {
    [TV_PLACE_FILES] = {true},
    [TV_PLACE_SQLITE] = {true},
    [TV_PLACE_POSTGRESQL] = {TV_WITH_POSTGRESQL, "postgresql", "libpq-dev"},
    [TV_PLACE_MYSQL] = {TV_WITH_MYSQL, "mysql", "libmariadb-dev"},
    [TV_PLACE_ODBC] = {TV_WITH_ODBC, "odbc", "unixodbc-dev"},
    [TV_PLACE_MONGODB] = {TV_WITH_MONGODB, "mongodb", "libmongoc-dev"},
    [TV_PLACE_HBASE] = {TV_WITH_HBASE, "hbase", "libcurl4-openssl-dev"},
};

static const TvDriver *const drivers[G_N_ELEMENTS(connectors)] = {
    [TV_PLACE_FILES] = &tv_files_driver,
    [TV_PLACE_SQLITE] = &tv_sqlite_driver,
#if TV_WITH_POSTGRESQL
    [TV_PLACE_POSTGRESQL] = &tv_postgres_driver,
#endif
#if TV_WITH_MYSQL
    [TV_PLACE_MYSQL] = &tv_mysql_driver,
#endif
#if TV_WITH_ODBC
    [TV_PLACE_ODBC] = &tv_odbc_driver,
#endif
    [TV_PLACE_MONGODB] = NULL,
    [TV_PLACE_HBASE] = NULL,
};

bool tv_registry_require(TvPlaceKind kind, GError **error)
{
    if (connectors[kind].is_built)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "this build has no %s connector", tv_place_kind_name(kind));
    return tv_error_hint(error, "install %s and build again with -D%s=enabled",
                         connectors[kind].package, connectors[kind].feature);
}

const TvDriver *tv_registry_driver(const TvPlace *place, GError **error)
{
    if (!tv_registry_require(place->kind, error))
        return NULL;
    if (drivers[place->kind] == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "%s cannot be a source: %s is only a target", place->shown,
                tv_place_kind_name(place->kind));
        tv_error_hint(error, "the source comes first, then the target");
    }
    return drivers[place->kind];
}
