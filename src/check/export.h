/* A pipeline in other tools' notations. The caller frees each text. */
#pragma once

#include "warehouse/etl.h"

/* An Alloy 6 model of the design, with its commands and what each must find. */
char *tv_export_alloy(const TvEtl *etl);
/* The task graph, as BPMN 2.0 XML with its diagram, and as a Mermaid flowchart. */
char *tv_export_bpmn(const TvEtl *etl);
char *tv_export_mermaid(const TvEtl *etl);
