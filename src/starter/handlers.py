from tooldef import Context
from tools import GreetArgs, Handlers


def greet(args: GreetArgs, context: Context) -> str:
    return f"Hello, {args['name']}!"


# After an edit of the definitions, renew tools.py: tooldef generate --lang python --out .
handlers = Handlers(greet=greet)

if __name__ == "__main__":
    handlers.serve()
