/* What MongoDB spends on each kind of work, in microseconds, with the data in its cache. Only
 * their ratios steer the design. */
#pragma once

#define TV_PRICE_STATEMENT 300.0
#define TV_PRICE_STAGE 20.0

#define TV_PRICE_SCAN 0.35        /* a document that a collection scan looks at */
#define TV_PRICE_FETCH 1.5        /* a document that an index leads to */
#define TV_PRICE_READ_BYTE 0.0001 /* of either */
#define TV_PRICE_MATCH 0.08       /* an element of an array that a filter looks at */
#define TV_PRICE_PIPE_BYTE 0.001  /* of a document that goes on into the pipeline */

#define TV_PRICE_ROW 1.0     /* a row that is unwound, and carried through the stages */
#define TV_PRICE_NESTED 0.3  /* a row that stays where it is in its document */
#define TV_PRICE_GROUP 3.0   /* a row in a $group that drops copies or turns a tree round */
#define TV_PRICE_LOOKUP 40.0 /* one row's $lookup, before what it reads */
#define TV_PRICE_UNION 100.0 /* reading a table's unattached rows too */

#define TV_PRICE_WRITE 100.0     /* a document that is written */
#define TV_PRICE_WRITE_BYTE 0.01 /* of it, since it is written whole */
