# A project with two mistakes that look harmless. To have them found:
#
#   sqlite3 shop.db < shop.sql
#   transvase warehouse check --save found
version: 1
sources:
  shop: shop.db

warehouse:
  to: warehouse.db
  dimensions:
    product:
      identity: code
      attributes: {name: 1}
      clean: {code: upper(code)}              # but the shop tells "a" from "A"
      from:
        - {table: shop.product}
  facts:
    sales:
      references: {product: product, sold_on: date}
      measures: [quantity]
      rules: {positive: quantity > 0}         # which NULL does not break
      from:
        - {table: shop.sale, fields: {product: product_id}}
  assert:
    products_stay_apart: select * from quarantine_product where reason like 'duplicate identity%'
    every_sale_counts: select * from fact_sales where coalesce(quantity, 0) <= 0
