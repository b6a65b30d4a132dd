/* What MongoDB spends on each kind of work, in microseconds. The reads were timed on MongoDB 8 with
 * the data in its cache; the writes are judged. Only their ratios steer the design, and
 * their sums are far below real times, so users see them only in units. */
#pragma once

#define TV_PRICE_STATEMENT 200.0
#define TV_PRICE_STAGE 8.0
#define TV_PRICE_INDEX 20.0 /* choosing and opening an index other than that of _id */

#define TV_PRICE_SCAN 0.22        /* a document that a collection scan looks at */
#define TV_PRICE_FETCH 1.5        /* a document that an index leads to */
#define TV_PRICE_READ_BYTE 0.0001 /* of either */
#define TV_PRICE_MATCH 0.08       /* an element of an array that a filter looks at */
#define TV_PRICE_PIPE_BYTE 0.0005 /* of a document that goes on into the pipeline */

#define TV_PRICE_ROW 0.6    /* a row that is unwound */
#define TV_PRICE_NESTED 0.1 /* a row that stays where it is in its document */
#define TV_PRICE_GROUP 5.0  /* a row in a $group that drops copies or turns a tree round */

#define TV_PRICE_LOOKUP 12.0       /* one row's $lookup on a field, before what it reads */
#define TV_PRICE_SUB_PIPELINE 35.0 /* more, where it filters or unwinds what it finds */
#define TV_PRICE_UNION 50.0        /* reading a table's unattached rows too */

#define TV_PRICE_WRITE 50.0       /* a document that is written */
#define TV_PRICE_WRITE_BYTE 0.005 /* of it, since it is written whole */

/* Finding one small document by its _id. */
#define TV_COST_UNIT (TV_PRICE_STATEMENT + 2 * TV_PRICE_STAGE + TV_PRICE_FETCH)
