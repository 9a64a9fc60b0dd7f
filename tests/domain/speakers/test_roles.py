import pytest

from earmark.domain.speakers.phrases import PHRASES
from earmark.domain.speakers.roles import infer_roles, role_named

INBOUND = {
    "en": "A Northwind support, this is Dana. How may I help you?|C Hi, I'm calling about my bill."
    "|A Can I take your full name?|C Sam Lee.",
    "es": "A Buenos días, le atiende Marta, ¿en qué puedo ayudarle?"
    "|C Hola, llamo porque no me llega el pedido.",
    "fr": "A Service client, bonjour, que puis-je faire pour vous ?"
    "|C Bonjour, j\u2019ai un souci avec ma facture.",
    "de": "A Guten Tag, Sie sprechen mit Frau Roth. Wie kann ich Ihnen heute helfen?"
    "|C Ich habe meine Kreditkarte verloren.",
    "pt": "A Central de atendimento, boa tarde, em que posso ajudá-lo?"
    "|C Eu queria cancelar o meu plano.",
    "it": "A Servizio clienti, sono Luca, come posso aiutarla?|C Vorrei bloccare la mia carta.",
    "nl": "A Goedemorgen, met Eva van de klantenservice, waarmee kan ik u helpen?"
    "|C Ik heb een vraag over mijn factuur.",
}
OUTBOUND = {
    "en": "C Hello?|A Hi, this is Dana calling from Northwind. Am I speaking with Sam Lee?"
    "|C Yes.|A I'm calling about your order.",
    "es": "C ¿Diga?|A Le llamo de Northwind por su factura. ¿Hablo con Ana?|C ¿De qué se trata?",
    "fr": "C Allô ?|A Je vous appelle de la part de Northwind pour votre contrat."
    "|C Je ne suis pas intéressée.",
    "de": "C Meier.|A Ich rufe im Auftrag von Northwind an. Spreche ich mit Herrn Meier?"
    "|C Worum geht es?",
    "pt": "C Alô?|A Estou ligando da Northwind. Falo com a Ana?|C Não tenho interesse.",
    "it": "C Pronto, chi parla?|A La chiamo da Northwind per il suo contratto.",
    "nl": "C Met Jan.|A Ik bel namens Northwind over uw abonnement.|C Ik heb geen interesse.",
}
PLAIN = {"A": "agent", "C": "customer"}


def roles(script):
    return infer_roles([tuple(line.split(" ", 1)) for line in script.split("|")])


@pytest.mark.parametrize("language", PHRASES)
def test_inbound_and_outbound_calls_in_each_language(language):
    for script in (INBOUND[language], OUTBOUND[language]):
        assert roles(script) == PLAIN
        assert roles(script.upper().replace(",", "").replace("?", "")) == PLAIN


def test_a_customer_who_calls_from_a_company_is_still_the_customer():
    script = "A Thanks for calling Northwind, how can I help?|C This is Sam calling from Contoso."
    assert roles(f"{script}|C I need to change my order.|A Let me check.") == PLAIN


def test_a_transfer_has_two_agents_and_a_bystander_has_no_role():
    second = "B Billing department, what can I do for you?|C I was charged twice.|B Let me look."
    assert roles(f"{INBOUND['en']}|{second}") == PLAIN | {"B": "agent"}
    assert roles(f"{INBOUND['en']}|K Dad, where are the keys?") == PLAIN


def test_a_menu_is_no_party_and_does_not_hide_the_agent_on_its_channel():
    menu = "M Thank you for calling Northwind.|M For sales, press 1.|M Your call is important."
    assert roles(f"{menu}|{INBOUND['en']}") == PLAIN
    waiting = "|".join(f"A All our agents are busy. You are number {n}." for n in range(30))
    assert roles(f"{waiting}|{INBOUND['en']}") == PLAIN


def test_the_end_of_a_long_call_counts():
    middle = "|".join(f"{'AC'[n % 2]} And then came item {n}." for n in range(4000))
    assert roles(f"{middle}|A Is there anything else I can do? Thanks for calling.") == PLAIN


@pytest.mark.parametrize(
    "script",
    [
        "C Hi, I'm calling about my bill. Could you help me? I need to change my card.",
        "A Thank you for calling Northwind. How can I help you?",
        "M This is Sam. Please leave a message after the tone.|A This is Dana calling from "
        "Northwind. I'm calling about your order. Thanks for choosing us.",
        "A I'd like to start with the budget.|B Let me check your plan.|C Is there anything else?"
        "|D I have a question.",
        "A How can I help you, said the innkeeper.|B The traveller did not answer.",
        "A I lost my card and my parcel, I need to go.|B Your card? Let me check your account.",
        "A Thanks for calling, how can I help?|B Hi, how may I help? Thanks for calling.",
        "A もしもし|B はい",
        "A |B …",
    ],
    ids=[
        "voicemail",
        "greeting",
        "mailbox",
        "meeting",
        "novel",
        "friends",
        "two-agents",
        "japanese",
        "silence",
    ],
)
def test_no_role_is_given_when_it_is_unclear(script):
    assert roles(script) == {}


def test_a_label_that_names_a_role_wins_and_discredits_a_contrary_guess():
    assert roles(INBOUND["en"].replace("C ", "Agent ")) == {"Agent": "agent"}
    assert roles(INBOUND["en"].replace("A ", "Agent ")) == {"Agent": "agent", "C": "customer"}


def test_names_that_stand_for_a_role():
    for name in ("Agent", " AGENT 2", "agent_1", "Agent Lee", "Customer Service", "Conseillère"):
        assert role_named(name) == "agent", name
    for name in ("Customer", "caller", "Ada (customer)", "Cliente", "Kundin"):
        assert role_named(name) == "customer", name
    for name in (None, "", "Speaker 1", "Agentina", "Ada", "Customer's son"):
        assert role_named(name) is None, name
