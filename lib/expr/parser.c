#include "expr/parser.h"

#include "base/memory.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 100
#define LONGEST_QUOTE 20
#define MAX_NODES 8000000
#define BLANKS " \t\r\n"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

#define FUNCTION(name, function, operands, ...)                                                    \
    {function, LYAP_SYNTAX_APPLY, LYAP_OP_##name, operands},

static const struct function {
    const char *name; /* NULL for an operation that is no function */
    enum lyap_syntax_kind kind;
    enum lyap_op op;
    int operands;
} functions[] = {
    LYAP_ELEMENTWISE_OPERATIONS(FUNCTION){"sum", LYAP_SYNTAX_SUM, LYAP_OP_ADD, 1},
    {"mean", LYAP_SYNTAX_MEAN, LYAP_OP_ADD, 1},
};

/* Each rule returns its node, or LYAP_SYNTAX_NONE with the error filled in. */
struct formula_parser {
    struct lyap_syntax_tree *formula;
    const char *text;
    int at, token_end; /* the next token's start, and the previous one's end */
    int nesting;
    struct lyap_error *error;
};

static int parse_sum(struct formula_parser *parser);
static int parse_signed(struct formula_parser *parser);

static struct lyap_place place_at(const struct formula_parser *parser, int at)
{
    return lyap_span_place(lyap_formula_span(parser->formula, at, at));
}

static void advance(struct formula_parser *parser, size_t length)
{
    parser->token_end = parser->at + (int)length;
    const char *at = parser->text + parser->token_end;
    for (at += strspn(at, BLANKS); !strncmp(at, NO_BREAK_SPACE, 2); at += strspn(at, BLANKS))
        at += 2;
    parser->at = (int)(at - parser->text);
}

static bool accept(struct formula_parser *parser, const char *token)
{
    size_t length = strlen(token);
    bool found = !strncmp(parser->text + parser->at, token, length);
    if (found)
        advance(parser, length);
    return found;
}

/* Text copied from a paper or a web page has U+2212 or an en dash. */
static bool accept_minus(struct formula_parser *parser)
{
    return accept(parser, "-") || accept(parser, "\xe2\x88\x92") || accept(parser, "\xe2\x80\x93");
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static int unexpected(const struct formula_parser *parser, const char *wanted)
{
    const char *found = parser->text + parser->at;
    struct lyap_place place = place_at(parser, parser->at);
    if (!*found)
        return lyap_fail_at(parser->error, place, "expected %s, but the expression ends", wanted);
    const char *advice = "";
    if (lyap_name_length(found) || strchr("(0123456789", *found))
        advice = "; write * to multiply, and leave units out";
    else if (*found == ',')
        advice = "; a decimal point is written '.'";
    int length = (int)strcspn(found, BLANKS);
    while (length > LONGEST_QUOTE || (length && is_continuation(found[length])))
        length--;
    return lyap_fail_at(parser->error, place, "expected %s, not '%.*s'%s", wanted, length, found,
                        advice);
}

static int add_node(struct formula_parser *parser, int first, int begin, struct lyap_syntax node)
{
    struct lyap_syntax_tree *formula = parser->formula;
    if (formula->count == MAX_NODES)
        return lyap_fail_at(parser->error, formula->source.place, "the expression is too long");
    formula->node = lyap_grow(formula->node, (size_t)formula->count, sizeof node);
    node.first = first;
    node.begin = begin;
    node.end = parser->token_end;
    node.next = LYAP_SYNTAX_NONE;
    formula->node[formula->count] = node;
    return formula->count++;
}

struct operands {
    int first, last, count;
};

#define NO_OPERANDS ((struct operands){LYAP_SYNTAX_NONE, LYAP_SYNTAX_NONE, 0})

static bool append(const struct formula_parser *parser, struct operands *list, int node)
{
    if (node == LYAP_SYNTAX_NONE)
        return false;
    if (list->count++)
        parser->formula->node[list->last].next = node;
    else
        list->first = node;
    list->last = node;
    return true;
}

static int parse_list(struct formula_parser *parser, struct operands *list, const char *closer)
{
    do {
        if (!append(parser, list, parse_sum(parser)))
            return -1;
    } while (accept(parser, ","));
    return accept(parser, closer) ? 0 : unexpected(parser, *closer == ')' ? "')'" : "']'");
}

static const struct function *find_function(const struct formula_parser *parser, int begin,
                                            int length)
{
    char *name = lyap_format("%.*s", length, parser->text + begin);
    struct lyap_spelling spelling = {.typed = name};
    const struct function *found = NULL;
    for (size_t k = 0; k < LYAP_COUNT(functions) && !found; k++)
        if (functions[k].name && !strcmp(name, functions[k].name))
            found = &functions[k];
    for (size_t k = 0; k < LYAP_COUNT(functions) && !found; k++)
        if (functions[k].name)
            lyap_spelling_offer(&spelling, functions[k].name);
    if (!found)
        lyap_fail_at(parser->error, place_at(parser, begin),
                     "unknown function '%.80s' (an index is written [ ], a product *)%s", name,
                     spelling.hint);
    free(name);
    return found;
}

static int parse_call(struct formula_parser *parser, int begin, int length)
{
    const struct function *function = find_function(parser, begin, length);
    struct operands list = NO_OPERANDS;
    if (!function || parse_list(parser, &list, ")"))
        return LYAP_SYNTAX_NONE;
    bool folds = function->op == LYAP_OP_MIN || function->op == LYAP_OP_MAX;
    if (list.count < function->operands || (list.count > function->operands && !folds))
        return lyap_fail_at(parser->error, place_at(parser, begin), "%s takes %s%d value%s, not %d",
                            function->name, folds ? "at least " : "", function->operands,
                            function->operands == 1 ? "" : "s", list.count);
    return add_node(parser, list.first, begin,
                    (struct lyap_syntax){.kind = function->kind, .op = function->op});
}

static int parse_name(struct formula_parser *parser)
{
    int begin = parser->at, length = (int)lyap_name_length(parser->text + begin);
    advance(parser, (size_t)length);
    if (accept(parser, "("))
        return parse_call(parser, begin, length);
    struct operands list = NO_OPERANDS;
    while (accept(parser, "["))
        if (parse_list(parser, &list, "]"))
            return LYAP_SYNTAX_NONE;
    return add_node(parser, list.first, begin,
                    (struct lyap_syntax){.kind = LYAP_SYNTAX_NAME, .length = length});
}

static int parse_number(struct formula_parser *parser)
{
    int begin = parser->at;
    const char *start = parser->text + begin, *end;
    double number = lyap_text_decimal(start, &end);
    if (end == start)
        return unexpected(parser, "a number, a name or '('");
    if (!isfinite(number))
        return lyap_fail_at(parser->error, place_at(parser, begin), "the number is too large");
    advance(parser, (size_t)(end - start));
    return add_node(parser, LYAP_SYNTAX_NONE, begin,
                    (struct lyap_syntax){.kind = LYAP_SYNTAX_NUMBER, .number = number});
}

static int parse_primary(struct formula_parser *parser)
{
    if (lyap_name_length(parser->text + parser->at))
        return parse_name(parser);
    int begin = parser->at;
    if (!accept(parser, "("))
        return parse_number(parser);
    int inner = parse_sum(parser);
    if (inner == LYAP_SYNTAX_NONE)
        return inner;
    if (!accept(parser, ")"))
        return unexpected(parser, "')'");
    /* A chain of one keeps the brackets in what a message quotes. */
    return add_node(parser, inner, begin, (struct lyap_syntax){.kind = LYAP_SYNTAX_CHAIN});
}

/* Binds to the right, and tighter than a sign: -x^2 is -(x^2), and 2^-1 is a half. */
static int parse_power(struct formula_parser *parser)
{
    int begin = parser->at;
    struct operands list = NO_OPERANDS;
    if (!append(parser, &list, parse_primary(parser)) ||
        !(accept(parser, "^") || accept(parser, "**")))
        return list.first;
    if (!append(parser, &list, parse_signed(parser)))
        return LYAP_SYNTAX_NONE;
    return add_node(parser, list.first, begin,
                    (struct lyap_syntax){.kind = LYAP_SYNTAX_APPLY, .op = LYAP_OP_POW});
}

static int parse_signed(struct formula_parser *parser)
{
    int begin = parser->at;
    if (parser->nesting == MAX_NESTING)
        return lyap_fail_at(parser->error, place_at(parser, begin),
                            "the expression is nested more than %d deep", MAX_NESTING);
    parser->nesting++;
    bool negative = accept_minus(parser);
    int node = negative || accept(parser, "+") ? parse_signed(parser) : parse_power(parser);
    parser->nesting--;
    if (!negative || node == LYAP_SYNTAX_NONE)
        return node;
    return add_node(parser, node, begin,
                    (struct lyap_syntax){.kind = LYAP_SYNTAX_APPLY, .op = LYAP_OP_NEG});
}

static bool accept_product(struct formula_parser *parser, enum lyap_op *join)
{
    *join = accept(parser, "/") ? LYAP_OP_DIV : LYAP_OP_MUL;
    return *join == LYAP_OP_DIV || accept(parser, "*");
}

static bool accept_sum(struct formula_parser *parser, enum lyap_op *join)
{
    *join = accept_minus(parser) ? LYAP_OP_SUB : LYAP_OP_ADD;
    return *join == LYAP_OP_SUB || accept(parser, "+");
}

/* A list, not a tree, so that a sum of a thousand terms needs no deep recursion. */
static int parse_chain(struct formula_parser *parser, int (*parse_link)(struct formula_parser *),
                       bool (*accept_join)(struct formula_parser *, enum lyap_op *))
{
    int begin = parser->at;
    struct operands list = NO_OPERANDS;
    enum lyap_op join = LYAP_OP_ADD;
    do {
        if (!append(parser, &list, parse_link(parser)))
            return LYAP_SYNTAX_NONE;
        parser->formula->node[list.last].join = join;
    } while (accept_join(parser, &join));
    if (list.count == 1)
        return list.first;
    return add_node(parser, list.first, begin, (struct lyap_syntax){.kind = LYAP_SYNTAX_CHAIN});
}

static int parse_product(struct formula_parser *parser)
{
    return parse_chain(parser, parse_signed, accept_product);
}

static int parse_sum(struct formula_parser *parser)
{
    return parse_chain(parser, parse_product, accept_sum);
}

int lyap_formula_parse(struct lyap_syntax_tree *formula, struct lyap_text_span source,
                       struct lyap_error *error)
{
    *formula = (struct lyap_syntax_tree){.source = source};
    struct formula_parser parser = {.formula = formula, .text = source.text, .error = error};
    advance(&parser, 0);
    formula->root = parse_sum(&parser);
    if (formula->root == LYAP_SYNTAX_NONE)
        return -1;
    return parser.text[parser.at] ? unexpected(&parser, "an operator") : 0;
}

/* 1 for "at least", -1 for "at most", else 0. Nothing physical tells > from >=. */
static int accept_comparison(struct formula_parser *parser)
{
    if (accept(parser, ">=") || accept(parser, "\xe2\x89\xa5") || accept(parser, ">"))
        return 1;
    return -(accept(parser, "<=") || accept(parser, "\xe2\x89\xa4") || accept(parser, "<"));
}

int lyap_inequality_parse(struct lyap_syntax_tree *formula, struct lyap_text_span source,
                          struct lyap_error *error)
{
    *formula = (struct lyap_syntax_tree){.source = source};
    struct formula_parser parser = {.formula = formula, .text = source.text, .error = error};
    advance(&parser, 0);
    int left = parse_sum(&parser);
    if (left == LYAP_SYNTAX_NONE)
        return -1;
    int sense = accept_comparison(&parser);
    if (!sense)
        return unexpected(&parser, ">= or <=");
    int right = parse_sum(&parser), end = parser.at;
    if (right == LYAP_SYNTAX_NONE)
        return -1;
    if (accept_comparison(&parser))
        return lyap_fail_at(error, place_at(&parser, end),
                            "a second comparison: give each side a constraint of its own");
    if (parser.text[parser.at])
        return unexpected(&parser, "an operator");
    int greater = sense > 0 ? left : right, lesser = sense > 0 ? right : left;
    formula->node[greater].next = lesser;
    formula->node[greater].join = LYAP_OP_ADD;
    formula->node[lesser].join = LYAP_OP_SUB;
    formula->root = add_node(&parser, greater, 0, (struct lyap_syntax){.kind = LYAP_SYNTAX_CHAIN});
    return formula->root == LYAP_SYNTAX_NONE ? -1 : 0;
}

void lyap_formula_clear(struct lyap_syntax_tree *formula)
{
    free(formula->node);
    formula->node = NULL;
}

struct lyap_text_span lyap_formula_span(const struct lyap_syntax_tree *formula, int begin, int end)
{
    struct lyap_text_span span = formula->source;
    span.begin = begin;
    span.end = end;
    return span;
}

/* Greek and accented Latin letters are two bytes of UTF-8, from U+00C0 to U+03FF. */
static bool is_wide_letter(const char *text)
{
    unsigned char lead = (unsigned char)text[0];
    bool is_operator = !strncmp(text, "\xc3\x97", 2) || !strncmp(text, "\xc3\xb7", 2);
    return lead >= 0xc3 && lead <= 0xcf && text[1] && !is_operator;
}

size_t lyap_name_length(const char *text)
{
    size_t length = 0;
    for (;;) {
        char c = text[length];
        if (is_wide_letter(text + length))
            length += 2;
        else if (c && (strchr(LETTERS, c) || (length && c >= '0' && c <= '9')))
            length++;
        else
            return length;
    }
}

static const char *step_over(const char *at, struct lyap_place *place)
{
    if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
        place->line++;
        place->column = 1;
    } else if (!is_continuation(at[1])) {
        place->column++;
    }
    return at + 1;
}

/* YAML folds blanks and keeps all else, so the span is found by matching all else in turn. */
struct lyap_place lyap_span_place(struct lyap_text_span span)
{
    struct lyap_place start = span.place, place = {start.file, 1, 1};
    const char *at = span.file_text;
    if (!at) {
        start.column += start.column ? span.begin : 0;
        return start;
    }
    if (!strncmp(at, "\xef\xbb\xbf", 3))
        at += 3;
    while (*at && (place.line < start.line || place.column < start.column))
        at = step_over(at, &place);
    for (int k = 0; k <= span.begin && span.text[k]; k++) {
        if (strchr(BLANKS, span.text[k]))
            continue;
        while (*at && *at != span.text[k])
            at = step_over(at, &place);
        if (!*at)
            return start;
        if (k < span.begin)
            at = step_over(at, &place);
    }
    return place;
}
