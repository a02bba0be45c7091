from tests.notebooks.answers import PASSED

TEXT = 'f"Ticket {ticket.id} is {ticket.status}: {ticket.title}"'
PAGE = 'card.add_html_resource("ui://tickets/card", CARD_PAGE)'
VIEW = '@card.tool(resource_uri="ui://tickets/card")'

ANSWERS = {
    "15.text": [
        ("model_dump()", "model_dump_json()", "data is a string"),
        ("{ticket.title}", "{ticket.title.upper()}", PASSED),
        ("text=text", 'text=f\'[{ticket.id}, "{ticket.title}", "{ticket.status}"]\'', "copy of the raw data"),
        (TEXT, '"See the card."', "lacks the ticket's id"),
        ("{ticket.id} ", "", "lacks the ticket's id"),
        (" is {ticket.status}", "", "lacks the ticket's status"),
        (": {ticket.title}", "", "lacks the ticket's title"),
        (TEXT, "ticket.model_dump_json()", "copy of the raw data"),
        (", structured_content=ticket.model_dump()", "", "gets no data"),
        ("ticket.model_dump()", '{"ticket": ticket.model_dump()}', "at its top level"),
        ("[TextContent(text=text)]", "text", "list of blocks"),
        ("await read_ticket", "read_ticket", "await is missing"),
        ("{ticket.status}", "{ticket.status.replace('_', ' ').title()}", PASSED),
        ("model_dump()", 'model_dump(include={"id", "title", "status"})', PASSED),
    ],
    "15.visible": [
        ('.get("ui", {})', "", 'inside meta["ui"]'),
        ("tool.meta is None", "False", "tool.meta is None"),
        ('.get("ui", {})', '["ui"]', "Not every tool has that key"),
        ("tool.meta", "tool._meta", "name on the wire"),
        ('["model", "app"]', '["model"]', "With no visibility, both"),
        (
            'ui.get("visibility", ["model", "app"])',
            '(ui.get("visibility") or ["model", "app"])',
            "empty list",
        ),
        ("who in", '"model" in', "only those in the list"),
        ('["model", "app"]', "[who]", PASSED),
    ],
    # tests/exercises/test_page_check.py has more answers, and needs no preview for them.
    "15.page": [
        ("title.textContent", "title.innerHTML", "Use textContent"),
        ('"#note"', '"#notes"', "no such element"),
    ],
    "15.card": [
        (PAGE, "", "exactly the URI"),
        ("CARD_PAGE", '"CARD_PAGE"', "not the card"),
        ("CARD_PAGE", "CARD_BODY", "not the card's whole page"),
        ("tickets/card", "tickets/cards", "no resource ui://tickets/card"),
        (VIEW, "", "no tool view_ticket"),
        (VIEW, VIEW[:-1] + ', visibility=["app"])', "hidden from the model"),
        (', visibility=["app"]', "", "model is offered close_ticket"),
        ('["app"]', '"app"', "visibility is a list"),
        ('["app"]', '["model"]', "may not call close_ticket"),
        (VIEW, VIEW[:-1] + ', visibility=["model"])', PASSED),
    ],
}
