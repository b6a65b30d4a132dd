-- The shop's customers, for the queries that need more than the three trees' tables.
CREATE VIEW customers AS FROM read_csv('customers.csv', header = true, buffer_size = 2097152, auto_detect = false, quote = '"', escape = '"',
    columns = {id_customer: 'INTEGER', firstname: 'VARCHAR', lastname: 'VARCHAR', address1: 'VARCHAR', city: 'VARCHAR',
               state: 'VARCHAR', zip: 'VARCHAR', country: 'VARCHAR', email: 'VARCHAR', phone: 'VARCHAR',
               age: 'SMALLINT', income: 'INTEGER', gender: 'VARCHAR'});
