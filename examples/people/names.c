/* A plug-in: cc -shared -fPIC -I../../include -o names.so names.c */
#include <string.h>
#include <transvase.h>

TRANSVASE_PLUGIN;

TransvaseFunction join_names;

/* Any number of names to one, with spaces between them. */
const char *join_names(TransvaseCall *call)
{
    size_t size = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->inputs[i].kind != TRANSVASE_TEXT && call->inputs[i].kind != TRANSVASE_NULL)
            return "a name must be text";
        size += call->inputs[i].length + 1;
    }
    char *name = call->allocate(call, size);
    size_t length = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        if (length > 0 && call->inputs[i].length > 0)
            name[length++] = ' ';
        memcpy(name + length, call->inputs[i].text, call->inputs[i].length);
        length += call->inputs[i].length;
    }
    call->outputs[0] = (TransvaseValue){.kind = TRANSVASE_TEXT, .text = name, .length = length};
    return NULL;
}
