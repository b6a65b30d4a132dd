/* The task graph as Mermaid and as BPMN. */
#include "base/text.h"
#include "check/export.h"
#include "check/graph.h"

/* Mermaid reads Markdown and HTML even within quotes, so most signs go as entities. */
static void append_mermaid_label(GString *out, const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        bool inside_word = at > text && g_ascii_isalnum(at[-1]);
        if (g_ascii_isalnum(*at) || (*at & 0x80) != 0 || strchr(" .-", *at) != NULL ||
            (*at == '_' && inside_word))
            g_string_append_c(out, *at);
        else
            g_string_append_printf(out, "#%d;", *at);
    }
}

char *tv_export_mermaid(const TvEtl *etl)
{
    g_autoptr(TvGraph) graph = tv_graph_new(etl);
    GString *out = g_string_new("flowchart LR\n");
    for (unsigned task = 0; task < graph->count; task++) {
        g_string_append_printf(out, "    task%u[\"", task);
        append_mermaid_label(out, tv_graph_task(graph, task)->name);
        g_string_append(out, "\"]\n");
    }
    for (unsigned task = 0; task < graph->count; task++)
        for (unsigned i = 0; i < graph->needs[task].count; i++)
            g_string_append_printf(out, "    task%u --> task%u\n", graph->needs[task].at[i], task);
    return g_string_free(out, FALSE);
}

/* BPMN starts a task once for each flow that reaches it, so waiting for several takes a gateway. */

enum {
    MARGIN = 40,
    EVENT_SIZE = 36,
    GATEWAY_SIZE = 50,
    TASK_WIDTH = 170,
    TASK_HEIGHT = 64,
    STAGE_WIDTH = 440,
    LANE_HEIGHT = 110,
    BEND = 20,
};

typedef struct {
    char id[24];
    int x; /* of its centre */
    int y;
    int width;
} Shape;

/* A task or an event, with the shapes at which its flows arrive and leave. */
typedef struct {
    Shape entry;
    Shape exit;
    unsigned stage;
    unsigned lane;
    TvColumns needs;
    unsigned followers;
} Node;

typedef struct {
    GString *process;
    GString *flows;
    GString *diagram;
    unsigned flow_count;
} Drawing;

static Shape add_shape(Drawing *drawing, const char *element, const char *name, Shape shape,
                       int height)
{
    g_autofree char *printable = tv_text_printable(name, false);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_string_append_printf(drawing->process, "    <%s id=\"%s\" name=\"%s\"/>\n", element, shape.id,
                           escaped);
    g_string_append_printf(drawing->diagram,
                           "      <bpmndi:BPMNShape id=\"%s_shape\" bpmnElement=\"%s\">\n"
                           "        <dc:Bounds x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n"
                           "      </bpmndi:BPMNShape>\n",
                           shape.id, shape.id, shape.x - shape.width / 2, shape.y - height / 2,
                           shape.width, height);
    return shape;
}

static void add_point(Drawing *drawing, int x, int y)
{
    g_string_append_printf(drawing->diagram, "        <di:waypoint x=\"%d\" y=\"%d\"/>\n", x, y);
}

static void add_flow(Drawing *drawing, const Shape *from, const Shape *to)
{
    unsigned flow = drawing->flow_count++;
    int start = from->x + from->width / 2;
    int end = to->x - to->width / 2;
    g_string_append_printf(drawing->flows,
                           "    <sequenceFlow id=\"flow%u\" sourceRef=\"%s\" targetRef=\"%s\"/>\n",
                           flow, from->id, to->id);
    g_string_append_printf(drawing->diagram,
                           "      <bpmndi:BPMNEdge id=\"flow%u_edge\" bpmnElement=\"flow%u\">\n",
                           flow, flow);
    add_point(drawing, start, from->y);
    if (from->y != to->y) {
        add_point(drawing, end - BEND, from->y);
        add_point(drawing, end - BEND, to->y);
    }
    add_point(drawing, end, to->y);
    g_string_append(drawing->diagram, "      </bpmndi:BPMNEdge>\n");
}

static Shape add_gateway(Drawing *drawing, const Shape *beside, const char *role, int side)
{
    Shape gateway = {.x = beside->x + side * (TASK_WIDTH / 2 + BEND + GATEWAY_SIZE / 2),
                     .y = beside->y,
                     .width = GATEWAY_SIZE};
    g_snprintf(gateway.id, sizeof gateway.id, "%s_%s", beside->id, role);
    return add_shape(drawing, "parallelGateway", "", gateway, GATEWAY_SIZE);
}

static void add_node(Drawing *drawing, Node *node, const char *element, const char *id,
                     const char *name)
{
    bool is_task = g_str_equal(element, "task");
    Shape shape = {.x = MARGIN + (int)node->stage * STAGE_WIDTH,
                   .y = MARGIN + (int)node->lane * LANE_HEIGHT,
                   .width = is_task ? TASK_WIDTH : EVENT_SIZE};
    g_strlcpy(shape.id, id, sizeof shape.id);
    node->entry = add_shape(drawing, element, name, shape, is_task ? TASK_HEIGHT : EVENT_SIZE);
    node->exit = shape;
    if (node->needs.count > 1) {
        node->entry = add_gateway(drawing, &shape, "join", -1);
        add_flow(drawing, &node->entry, &shape);
    }
    if (node->followers > 1) {
        node->exit = add_gateway(drawing, &shape, "fork", 1);
        add_flow(drawing, &shape, &node->exit);
    }
}

static void connect_nodes(Node *nodes, unsigned from, unsigned to)
{
    tv_columns_add(&nodes[to].needs, from);
    nodes[from].followers++;
    nodes[to].stage = MAX(nodes[to].stage, nodes[from].stage + 1);
}

/* The tasks, the start and the end. Each feed has a lane, so that no flow crosses a task. */
static Node *place_nodes(const TvGraph *graph)
{
    unsigned start = graph->count;
    Node *nodes = g_new0(Node, start + 2);
    for (unsigned number = 0; number < start; number++) {
        const TvEtlTask *task = tv_graph_task(graph, number);
        const TvFeed *feed = task->feed != NULL ? task->feed : task->star->feeds->pdata[0];
        nodes[number].lane = feed->number;
        for (unsigned i = 0; i < graph->needs[number].count; i++)
            connect_nodes(nodes, graph->needs[number].at[i], number);
        if (graph->needs[number].count == 0)
            connect_nodes(nodes, start, number);
    }
    for (unsigned number = 0; number < start; number++)
        if (nodes[number].followers == 0)
            connect_nodes(nodes, number, start + 1);
    return nodes;
}

static void draw(Drawing *drawing, const TvGraph *graph)
{
    g_autofree Node *nodes = place_nodes(graph);
    add_node(drawing, &nodes[graph->count], "startEvent", "start", "begin");
    for (unsigned task = 0; task < graph->count; task++) {
        g_autofree char *id = g_strdup_printf("task%u", task);
        add_node(drawing, &nodes[task], "task", id, tv_graph_task(graph, task)->name);
    }
    add_node(drawing, &nodes[graph->count + 1], "endEvent", "end", "commit");
    for (Node *node = nodes; node < nodes + graph->count + 2; node++) {
        for (unsigned i = 0; i < node->needs.count; i++)
            add_flow(drawing, &nodes[node->needs.at[i]].exit, &node->entry);
        tv_columns_clear(&node->needs);
    }
}

char *tv_export_bpmn(const TvEtl *etl)
{
    g_autoptr(TvGraph) graph = tv_graph_new(etl);
    g_autoptr(GString) process = g_string_new(NULL);
    g_autoptr(GString) flows = g_string_new(NULL);
    g_autoptr(GString) diagram = g_string_new(NULL);
    draw(&(Drawing){process, flows, diagram, 0}, graph);
    return g_strdup_printf(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<definitions xmlns=\"http://www.omg.org/spec/BPMN/20100524/MODEL\"\n"
        "    xmlns:bpmndi=\"http://www.omg.org/spec/BPMN/20100524/DI\"\n"
        "    xmlns:dc=\"http://www.omg.org/spec/DD/20100524/DC\"\n"
        "    xmlns:di=\"http://www.omg.org/spec/DD/20100524/DI\"\n"
        "    id=\"warehouse\" targetNamespace=\"urn:transvase:warehouse\">\n"
        "  <process id=\"load\" name=\"warehouse load\" isExecutable=\"false\">\n%s%s  </process>\n"
        "  <bpmndi:BPMNDiagram id=\"diagram\">\n"
        "    <bpmndi:BPMNPlane id=\"plane\" bpmnElement=\"load\">\n%s    </bpmndi:BPMNPlane>\n"
        "  </bpmndi:BPMNDiagram>\n"
        "</definitions>\n",
        process->str, flows->str, diagram->str);
}
