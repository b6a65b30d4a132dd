# The example of Marín, Canumán and Laguía's paper on the cost of parallel queries.
#
#   sqlite3 stock.db < stock.sql
#   transvase cluster predict -n 2
#   transvase cluster distribute -n 2
#   transvase cluster query -n 2
version: 1
sources:
  stock: stock.db
workload: queries.sql
cluster:
  nodes: nodes/{rank}.db
  layouts:
    paper: {products: {hash: code}, inventory: {hash: code}, sales: round_robin}
    by_code: {products: {hash: code}, inventory: {hash: code}, sales: {hash: code}}
    in_turn: {products: round_robin, inventory: round_robin, sales: round_robin}
  layout: paper
