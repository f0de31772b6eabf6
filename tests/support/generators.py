"""Random JSON values and schemas. Each function draws from the generator that it is given."""

KEYS = ["a", "b", "c", "ab"]
SCALARS = [None, True, False, 0, 1, 1.0, -1, 2, 2.5, 3, 10, "", "a", "ab", "abc", "1", "[1]", "é"]
AWKWARD = [2**64, -(10**400), 1e308, "\ud800", "\r\n", "\0", "x" * 300, "=?base64?YQ==?=", "null"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def json_value(random, depth=3, scalars=SCALARS, keys=KEYS):
    def inner():
        return json_value(random, depth - 1, scalars, keys)

    roll = random.random() if depth else 0
    if roll < 0.4:
        return random.choice(scalars)
    if roll < 0.6:
        return [inner() for _ in range(random.randrange(4))]
    if roll < 0.7:  # Long lists of like values take a path of their own.
        return [inner()] * 8 + [inner() for _ in range(random.randrange(2))]
    return {random.choice(keys): inner() for _ in range(random.randrange(4))}


def mutated(random, value, replace):
    """A copy in which one part has been replaced, added or removed."""
    if type(value) not in (dict, list) or not value or random.random() < 0.1:
        return replace()
    copy = value.copy()
    step = random.choice(list(value) if type(value) is dict else range(len(value)))
    roll = random.random()
    if roll < 0.1:
        del copy[step]
    elif roll < 0.2 and type(value) is dict:
        copy[random.choice(KEYS)] = replace()
    else:
        copy[step] = mutated(random, value[step], replace)
    return copy


def json_schema(random, depth=3, references=()):
    def inner():
        return json_schema(random, depth - 1, references)

    def names():
        return random.sample(KEYS, random.randrange(3))

    def record():
        return {"properties": {key: inner() for key in names()}, "required": names()[:1]}

    leaves = {
        "type": lambda: random.choice([random.choice(TYPES), random.sample(TYPES, 3)]),
        "enum": lambda: [json_value(random, 1) for _ in range(4)],
        "const": lambda: json_value(random, 1),
        "multipleOf": lambda: random.choice([2, 0.5]),
        "pattern": lambda: random.choice(["^a", "b$", "^[a-c]+$", "^.?$"]),
        "uniqueItems": lambda: True,
        "required": names,
        "dependentRequired": lambda: {random.choice(KEYS): names()},
    }
    counts = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    counts += [m + n for m in ("min", "max") for n in ("Length", "Items", "Properties", "Contains")]
    leaves |= dict.fromkeys(counts, lambda: random.randrange(4))
    if references:
        leaves["$ref"] = lambda: random.choice(references)
    single = "not if then else contains propertyNames additionalProperties unevaluatedItems"
    branches = dict.fromkeys([*single.split(), "unevaluatedProperties"], inner)
    branches["items"] = lambda: random.choice([inner, record])()
    for keyword in "allOf", "anyOf", "oneOf", "prefixItems":
        branches[keyword] = lambda: [inner() for _ in range(random.randint(1, 3))]
    for keyword in "properties", "patternProperties", "dependentSchemas":
        branches[keyword] = lambda: {key: inner() for key in names()}
    if random.random() < 0.1:
        return random.random() < 0.6
    makers = random.choice([leaves, branches, branches]) if depth > 0 else leaves
    return {name: makers[name]() for name in random.sample(list(makers), random.randint(1, 3))}
