# From one year's layout to the columns that every year shares.
version: 1
map:
  - {from: PK_COD_MATRICULA, to: id, cast: bigint}
  - {from: [ANO_CENSO, PK_COD_ENTIDADE], to: [year, school], cast: int}
  - {to: born, sql: "make_date(NU_ANO, NU_MES, NU_DIA)"}
  - {to: sex, sql: "case TP_SEXO when 'F' then 'female' when 'M' then 'male' end"}
  - {to: [state, town], sql: [SIGLA_ESCOLA, initcap(NO_MUNICIPIO)]}
  - from: [ID_TRANSPORTE_VAN, ID_TRANSPORTE_ONIBUS, ID_TRANSPORTE_BARCO]
    to: [is_carried, by_water]
    cast: boolean
    js: |
      var by_road = row.ID_TRANSPORTE_VAN === 1 || row.ID_TRANSPORTE_ONIBUS === 1;
      var by_water = row.ID_TRANSPORTE_BARCO === 1;
      return {is_carried: by_road || by_water, by_water: by_water};
