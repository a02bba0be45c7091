from earlier_cells import check


def system_prompt(own_text, clients, trusted):
    parts = [own_text]
    for name, client in clients.items():
        if name in trusted and client.instructions:
            parts.append(client.instructions)
    return "\n\n".join(parts)


await check("18.instructions", system_prompt)
