# Two lists of the same books, and two people who correct them: see docs/curate.md.
version: 1

sources:
  shop: shop/
  legacy: legacy/

curation:
  log: corrections.db
  policy: valid
  match:
    book: {tables: [shop.book, legacy.books], by: isbn}
  rules:
    book.pages: pages between 1 and 2000
