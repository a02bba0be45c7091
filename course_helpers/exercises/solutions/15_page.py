from earlier_cells import PAGE_START, check, preview

MY_BODY = """
<h3 id="title">Loading…</h3>
<p id="description"></p>
<p id="note"></p>
<button id="begin">Start work</button>
<script>
const title = document.querySelector("#title");
const description = document.querySelector("#description");
const note = document.querySelector("#note");
const button = document.querySelector("#begin");

function draw(result) {
  if (result.isError) {
    note.textContent = result.content[0].text;
    return;
  }
  const ticket = result.structuredContent;
  title.textContent = ticket.title;
  note.textContent = `Status: ${ticket.status}`;
  if (ticket.description) {  // the result of set_status has no description
    description.textContent = ticket.description;
  }
  button.onclick = async () => {
    draw(await callTool("set_status", {ticket_id: ticket.id, status: "in_progress"}));
  };
}

start(draw);
</script>"""
await preview("my-page", PAGE_START + MY_BODY, 1012)
await check("15.page", MY_BODY)
