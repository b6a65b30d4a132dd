version: 1

sources:
  shop: shop.db

workload: queries.sql

schemas:
  by_order:
    - table: orders
      embed:
        - table: customers
          as: customer
          fields: {name: "first_name || ' ' || last_name"}
          exclude: [first_name, last_name, email]
        - table: order_lines
          as: lines
          embed:
            - table: products
              as: product
              embed:
                - {table: product_tags, value: tag, as: tags}
    - table: customers
      indexes: [[city]]

migrate:
  to: out/
