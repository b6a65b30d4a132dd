# Only MPI's header is needed here: see mpi_calls.h.
mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
config.set10('TV_WITH_MPI', mpi.found())
if mpi.found()
  libraries += mpi.partial_dependency(compile_args: true, includes: true)
  sources += files('mpi_calls.c')
endif

sources += files(
  'advise.c',
  'calibrate.c',
  'census.c',
  'census_take.c',
  'census_types.c',
  'cost.c',
  'distribute.c',
  'exchange.c',
  'execute.c',
  'float_steps.c',
  'floats.c',
  'forecast.c',
  'launch.c',
  'node.c',
  'node_columns.c',
  'plan_check.c',
  'plan_estimate.c',
  'plan_from.c',
  'plan_group.c',
  'plan_join.c',
  'plan_order.c',
  'plan_select.c',
  'plan_ship.c',
  'plan_sql.c',
  'quotients.c',
  'plan_text.c',
  'ranks.c',
  'route.c',
  'shared_sink.c',
  'spread.c',
  'trial_tables.c',
)
