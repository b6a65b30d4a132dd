# Two bookshops poured into one sales mart, after a thesis on specifying ETL in Alloy.
version: 1
sources:
  sakila: sakila.db     # SakilaBooks, a chain of shops
  ebooks: ebooks.db     # EbookStore, a web shop

warehouse:
  to: orders_dm.db
  dimensions:
    book:
      identity: isbn
      attributes: {title: 2, description: 1}
      require: [title]
      defaults: {description: "'none'"}
      clean: {title: trim(title)}
      rules: {isbn_length: "length(isbn) in (10, 13)"}
      from:
        - {table: sakila.book, key: id, changed_at: last_update}
        - {table: ebooks.books, key: id, changed_at: last_update, fields: {description: summary}}
    customer:
      identity: tin     # the tax number
      attributes: {fullname: 1, gender: 1}
      require: [fullname]
      defaults: {gender: "'unknown'"}
      from:             # only the web shop knows a customer's gender
        - table: sakila.customer
          key: id
          changed_at: last_update
          fields: {fullname: "first_name || ' ' || last_name"}
        - table: ebooks.users
          key: id
          changed_at: last_update
          fields: {fullname: "first_name || ' ' || last_name"}
  facts:
    orders:
      references: {book: book, customer: customer, ordered_on: date}
      keep: [order_id]
      measures: [quantity, value]
      require: [book, ordered_on]
      rules: {positive_quantity: quantity > 0}
      from:
        - table: sakila.orders_view
          key: order_item_id
          fields: {book: book_id, customer: customer_id, ordered_on: order_date,
                   value: quantity * unit_price}
        - source: ebooks
          name: ebooks.order_lines
          query: >
            SELECT l.id, l.order_id, l.book_id, l.price, o.user_id, o.placed_on
            FROM order_lines l JOIN orders o ON o.id = l.order_id
          key: id
          fields: {book: book_id, customer: user_id, ordered_on: placed_on, quantity: "1",
                   value: price}
  assert:
    described: select * from dim_book where description is null
