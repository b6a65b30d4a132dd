version: 1
sources:
  a: postgresql://app:pw@localhost/shop?sslpassword=x
  b: {at: "odbc:PWD={a}", keys: {t: [id]}, links: ['u("a", b) -> t'], types: {t.d: date}}
schemas:
  s:
    - &t {table: t, fields: {x: a + 1}, indexes: [[a], {columns: b, unique: true}]}
    - {<<: *t, embed: [u], order_by: "a desc, b"}
migrate: {rest: drop, skip: [x], misfits: null}
