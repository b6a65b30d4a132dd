# A school census into a relational table. The rows are made up; one has a day that never was.
#   transvase transform
#   transvase transform enrolments --to postgresql://localhost/census
version: 1
sources:
  census: enrolments.csv

transforms:
  enrolments:
    from: census.enrolments
    steps:
      - filter: ANO_CENSO = 2013
      - map: enrolment.yaml
    key: id
    rejects: out/rejects.jsonl
    to: {at: out/census.db, mode: replace}

  schools:
    steps:
      - sql: |
          SELECT school, town, count(*) AS pupils, count(*) FILTER (WHERE is_carried) AS carried
          FROM enrolments GROUP BY school, town ORDER BY school
    to: {at: out/schools.csv, mode: replace, spreadsheet: true}
