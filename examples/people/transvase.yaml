# A map and a map-reduce, after section 5.1.3 of E. M. Kuszera's thesis on Metamorfose.
#   cc -shared -fPIC -I../../include -o names.so names.c
#   transvase transform
version: 1
sources:
  town: people.csv

transforms:
  named:                          # one row to one: a C function, a copy and JavaScript
    from: town.people
    steps:
      - map:
          - {from: [fname, lname], to: name, native: "names.so:join_names"}
          - {from: child, to: child, cast: text}
          - {from: sex, to: sex, js: "return {sex: row.sex === 'F' ? 1 : 2};"}
    to: {at: out/named.jsonl, mode: replace}

  families:                       # a group to one, with a nested value
    from: town.people
    steps:
      - reduce:
          by: [fname]
          map:
            - lname
            - sex
            - from: child         # "collect: true" does the same
              to: children
              js: |
                var children = result.children || [];
                children.push(row.child);
                return {children: children};
    to: {at: out/families.jsonl, mode: replace}
